//! `CMakePresets.json`.

use std::sync::Arc;

use crate::eval::{Command, Env, Evaluator};
use crate::source::{Text, path};
use crate::syntax::json::{self, Document, Json};

/// How many presets and files one may draw on.
const MAX_LINEAGE: usize = 64;

pub(super) struct Presets {
    documents: Vec<Arc<Document>>,
    source: String,
}

/// A configure preset with all that it inherits.
pub(super) struct Preset {
    pub binary: Option<String>,
    pub settings: Vec<(String, Text)>,
    pub env: Env,
}

impl Presets {
    pub fn read(evaluator: &mut Evaluator, command: &Command, source: &str) -> Self {
        let (mut documents, mut open) = (Vec::new(), vec![path::join(source, "CMakePresets.json")]);
        while let Some(place) = open.pop().filter(|_| documents.len() < MAX_LINEAGE) {
            let Some(document) = evaluator.read(&place).map(|content| content.parsed(json::parse)) else {
                continue;
            };
            evaluator.syntax_errors(document.error.as_slice(), command.at);
            open.extend(
                document
                    .value
                    .get("include")
                    .iter()
                    .flat_map(|files| files.items())
                    .filter_map(Json::text)
                    .map(|file| path::join(path::parent(&place), file.as_str())),
            );
            documents.push(document);
        }
        Self { documents, source: source.to_owned() }
    }

    /// The preset and its ancestors, strongest first.
    pub fn lineage(&self, kind: &str, name: &str) -> Vec<&Json> {
        let (mut lineage, mut open) = (Vec::new(), vec![name]);
        while let Some(name) = open.pop().filter(|_| lineage.len() < MAX_LINEAGE) {
            let mut all =
                self.documents.iter().filter_map(|document| document.value.get(kind)).flat_map(Json::items);
            let Some(preset) =
                all.find(|preset| preset.get("name").and_then(Json::text).is_some_and(|own| own == name))
            else {
                continue;
            };
            let parents = preset
                .get("inherits")
                .into_iter()
                .flat_map(|parents| parents.items().iter().chain([parents]));
            open.extend(parents.filter_map(Json::text).map(Text::as_str).rev());
            lineage.push(preset);
        }
        lineage
    }

    pub fn configure(&self, name: &str, outer: &Env) -> Preset {
        let lineage = self.lineage("configurePresets", name);
        let members = |key: &'static str| {
            lineage.iter().rev().filter_map(move |preset| preset.get(key)).flat_map(Json::members)
        };
        let field = |key: &str| lineage.iter().find_map(|preset| preset.get(key)?.text());
        let mut env = outer.clone();
        for (variable, value) in members("environment") {
            value
                .text()
                .into_iter()
                .for_each(|value| env.set(variable.as_str(), self.expand(value, name, &env.clone())));
        }
        let variables = members("cacheVariables")
            .filter_map(|(key, value)| Some((key.as_str(), value.get("value").unwrap_or(value).text()?)));
        let fields = [
            ("CMAKE_TOOLCHAIN_FILE", "toolchainFile"),
            ("CMAKE_INSTALL_PREFIX", "installDir"),
            ("CMAKE_GENERATOR", "generator"),
        ]
        .into_iter()
        .filter_map(|(variable, key)| Some((variable, field(key)?)));
        let settings = variables
            .chain(fields)
            .map(|(key, value)| (key.to_owned(), self.expand(value, name, &env)))
            .collect();
        Preset {
            binary: field("binaryDir")
                .map(|folder| path::join(&self.source, self.expand(folder, name, &env).as_str())),
            settings,
            env,
        }
    }

    fn expand(&self, text: &Text, preset: &str, env: &Env) -> Text {
        let macros = [
            ("${sourceDir}", self.source.as_str()),
            ("${fileDir}", &self.source),
            ("${sourceParentDir}", path::parent(&self.source)),
            ("${presetName}", preset),
            ("${hostSystemName}", "Linux"),
        ];
        let text =
            macros.iter().fold(text.clone(), |text, (name, value)| text.replace(name, &(*value).into()));
        let names = text
            .as_str()
            .split('$')
            .filter_map(|part| part.trim_start_matches('p').strip_prefix("env{")?.split_once('}'))
            .map(|(name, _)| name);
        names.take(MAX_LINEAGE).fold(text.clone(), |text, name| {
            let value = env.get(name).cloned().unwrap_or_default();
            text.replace(&format!("$env{{{name}}}"), &value).replace(&format!("$penv{{{name}}}"), &value)
        })
    }
}
