//! The commands that set and get properties by name.

use super::CMake;
use super::arguments::{after, has, list, possible_items};
use super::conditions::truth;
use super::model::{Kind, Model, Properties, guarded};
use crate::source::Text;

impl CMake<'_, '_> {
    /// Returns whether the command was one of these.
    pub(super) fn property_command(&mut self, name: &str, args: &[Text]) -> bool {
        match (name, args) {
            ("set_target_properties" | "set_source_files_properties" | "set_directory_properties", _) => {
                let (owners, pairs) =
                    args.split_at(args.iter().position(|word| word == "PROPERTIES").unwrap_or(args.len()));
                let scope = name.split('_').nth(1).unwrap_or_default().to_ascii_uppercase();
                pairs
                    .get(1..)
                    .unwrap_or_default()
                    .chunks_exact(2)
                    .for_each(|pair| self.set_property(&scope, owners, pair[0].as_str(), &pair[1], None));
            }
            ("set_property", [scope, rest @ ..]) => {
                let (owners, tail) =
                    rest.split_at(rest.iter().position(|word| word == "PROPERTY").unwrap_or(rest.len()));
                let glue = if has(owners, "APPEND_STRING") {
                    Some("")
                } else {
                    has(owners, "APPEND").then_some(";")
                };
                tail.get(1).into_iter().for_each(|property| {
                    self.set_property(scope.as_str(), owners, property.as_str(), &list(&tail[2..]), glue)
                });
            }
            ("get_target_property", [output, target, property]) => {
                self.get_property(output, "TARGET", Some(target), property, &format!("{output}-NOTFOUND"))
            }
            ("get_directory_property", [output, rest @ .., property]) => {
                self.get_property(output, "DIRECTORY", after(rest, "DIRECTORY"), property, "")
            }
            ("get_property", [output, scope, _, variable]) if scope == "VARIABLE" => {
                let value = self.value(variable.as_str());
                self.set(output.as_str(), value);
            }
            ("get_property", [output, scope, rest @ ..]) => after(rest, "PROPERTY")
                .into_iter()
                .for_each(|property| self.get_property(output, scope.as_str(), rest.first(), property, "")),
            _ => return false,
        }
        true
    }

    /// The directory with that source folder, or else the current one.
    pub(super) fn directory_at(&mut self, folder: Option<&Text>) -> usize {
        let Some(source) = folder.map(|folder| self.in_source(folder)) else { return self.directory };
        self.evaluator.spend(self.model.directories.len() / 8);
        self.model
            .directories
            .iter()
            .position(|directory| directory.source == source)
            .unwrap_or(self.directory)
    }

    fn directory_property(&mut self, index: usize, name: &str) -> Option<Text> {
        let Model { directories, targets, .. } = &self.model;
        match name {
            "PARENT_DIRECTORY" => {
                directories[index].parent.map(|parent| directories[parent].source.as_str().into())
            }
            "SUBDIRECTORIES" if self.evaluator.spend(directories.len()) => {
                let children = directories.iter().filter(|child| child.parent == Some(index));
                Some(list(children.map(|child| Text::from(child.source.as_str()))))
            }
            "BUILDSYSTEM_TARGETS" if self.evaluator.spend(targets.len()) => {
                let own = targets.iter().filter(|target| {
                    target.directory == index && !matches!(target.kind, Kind::Fetched | Kind::External)
                });
                Some(list(own.map(|target| Text::from(target.name.as_str()))))
            }
            _ => directories[index].properties.get(name).cloned(),
        }
    }

    fn set_property(&mut self, scope: &str, owners: &[Text], name: &str, value: &Text, glue: Option<&str>) {
        let now = self.doubts.clone();
        let store = |properties: &mut Properties, since: &[_]| {
            let value = if name.contains("FLAGS") || name.contains("OPTIONS") {
                guarded(value.clone(), &now, since)
            } else {
                value.clone()
            };
            let old = properties.remove(name).filter(|old| glue.is_some() && !old.is_empty());
            properties.insert(
                name.to_owned(),
                Text::join(old.into_iter().chain([value]), glue.unwrap_or_default()),
            );
        };
        let owners: Vec<Text> = owners.iter().flat_map(possible_items).collect();
        if !self.evaluator.spend_on_copies(owners.len(), [value]) {
            return;
        }
        match scope {
            "GLOBAL" => store(&mut self.global_properties, &[]),
            "CACHE" if name == "VALUE" => {
                for owner in owners.iter().map(Text::as_str) {
                    let old = self.variables.cached(owner).filter(|old| glue.is_some() && !old.is_empty());
                    let new = Text::join(old.into_iter().chain([value]), glue.unwrap_or_default());
                    self.evaluator.spend_on(&new);
                    self.variables.set_cache(owner, Some(new));
                }
            }
            "DIRECTORY" => {
                let directory = &mut self.model.directories[self.directory];
                store(&mut directory.properties, &directory.doubts);
            }
            "TARGET" => {
                for index in
                    owners.iter().filter_map(|owner| self.model.find(owner.as_str())).collect::<Vec<_>>()
                {
                    let target = &mut self.model.targets[index];
                    store(&mut target.properties, &target.doubts);
                    target.is_excluded |= name == "EXCLUDE_FROM_ALL" && truth(value) == Some(true);
                }
            }
            "SOURCE" => {
                for source in owners.iter().map(|owner| self.in_source(owner)).collect::<Vec<_>>() {
                    let directory = &mut self.model.directories[self.directory];
                    store(directory.source_properties.entry(source).or_default(), &directory.doubts);
                }
            }
            _ => {}
        }
    }

    fn get_property(
        &mut self,
        output: &Text,
        scope: &str,
        owner: Option<&Text>,
        name: &Text,
        if_unset: &str,
    ) {
        if scope == "DIRECTORY" && name == "COMPILE_OPTIONS" {
            let has_both_languages = self.model.enables_both_at_home;
            self.model.form_of_fix = crate::edit::CMakeForm::Variables { has_both_languages };
        }
        let target = owner
            .filter(|_| scope == "TARGET")
            .map(|owner| self.model.find(owner.as_str()).map(|index| &self.model.targets[index]));
        let value = match (scope, name.as_str(), target) {
            ("GLOBAL", "ENABLED_LANGUAGES", _) => Some(self.model.languages.join(";").as_str().into()),
            ("GLOBAL", name, _) => self.global_properties.get(name).cloned(),
            ("DIRECTORY", name, _) => {
                let index = self.directory_at(owner.filter(|owner| *owner != "PROPERTY"));
                self.directory_property(index, name)
            }
            (_, "TYPE", Some(Some(target))) => Some(
                match target.kind {
                    Kind::Executable => "EXECUTABLE",
                    Kind::Shared => "SHARED_LIBRARY",
                    Kind::Objects => "OBJECT_LIBRARY",
                    Kind::Interface => "INTERFACE_LIBRARY",
                    _ => "STATIC_LIBRARY",
                }
                .into(),
            ),
            (_, name, Some(Some(target))) => target.properties.get(name).cloned(),
            _ => Some(self.unknown("get_property", [])),
        };
        self.set(output.as_str(), value.unwrap_or(if_unset.into()));
    }
}
