//! The containers of an overlay, as fpguard amends them and as `kustomize build` does.

use crate::support::{Sandbox, containers, files};

const BASE: &str = r#"
-- base/kustomization.yaml --
resources: [all.yaml]
namePrefix: shop-
labels: [{pairs: {team: sales}}]
configMapGenerator:
  - {name: generated, literals: [G1=base, G2=base]}
-- base/all.yaml --
apiVersion: v1
kind: ConfigMap
metadata: {name: written}
data: {W1: base}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, labels: {tier: back}, annotations: {owner: us}}
spec:
  template:
    spec:
      containers:
        - name: api
          image: api
          args: [one, two, $(B)]
          envFrom: [configMapRef: {name: written}, configMapRef: {name: generated}]
          env: [{name: A, value: a}, {name: B, value: b}, {name: C, value: $(A)}]
        - {name: proxy, image: proxy, command: [proxy]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, labels: {tier: data}}
spec: {template: {spec: {containers: [{name: db, image: db, args: [serve]}]}}}
-- extra/kustomization.yaml --
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {name: db}
    patch: '- {op: add, path: /spec/template/spec/containers/0/args/-, value: extra}'
-- prod/operations.json --
[{"op": "move", "from": "/spec/template/spec/containers/0/args/0", "path": "/spec/template/spec/containers/0/args/1"},
 {"op": "copy", "from": "/spec/template/spec/containers/0/args", "path": "/spec/template/spec/containers/1/args"}]
-- prod/map.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: written}, data: {W1: prod}}
"#;

/// What a strategic merge says of the containers of `api`.
const MERGES: &[&str] = &[
    "[{name: api, env: [{name: C, value: $(B)}, {name: D, value: d}]}]",
    "[{name: api, env: [{name: A, $patch: delete}], args: [three]}]",
    "[{name: api, args: null, image: other}]",
    "[{name: proxy, $patch: delete}]",
    "[{name: agent, image: agent}]",
    "[{name: only, image: only}, {$patch: replace}]",
];

/// An operation on the first container.
const OPERATIONS: &[&str] = &[
    "op: add, path: AT/args/-, value: last",
    "op: add, path: AT/args/0, value: first",
    "op: replace, path: AT/args/0, value: other",
    "op: remove, path: AT/args/0",
    "op: add, path: AT/env, value: [{name: NEW, value: new}]",
];

const TARGETS: &[&str] = &[
    "{kind: Deployment}",
    "{name: shop-db}",
    "{name: 'a.*|db'}",
    "{labelSelector: 'tier in (data, cache),team=sales'}",
    "{labelSelector: 'tier!=data,tier'}",
    "{annotationSelector: owner=us}",
];

const OTHERS: &[&str] = &[
    "components: [../extra]",
    "patchesStrategicMerge: [map.yaml]",
    "patchesJson6902: [{path: operations.json, target: {version: v1, kind: Deployment, name: api}}]",
    "configMapGenerator: [{name: generated, behavior: merge, literals: [G2=prod]}]",
    "configMapGenerator: [{name: generated, behavior: replace, literals: [G3=prod]}]",
    "patches: [patch: '{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, $patch: delete}']",
];

#[test]
fn overlays_amend_as_kustomize_does() {
    let merge = |containers: &str| {
        let spec = format!("{{template: {{spec: {{containers: {containers}}}}}}}");
        format!("patch: '{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: api}}, spec: {spec}}}'")
    };
    let operate = |operation: &str, target: &str| {
        format!(
            "{{target: {target}, patch: '- {{{}}}'}}",
            operation.replace("AT", "/spec/template/spec/containers/0")
        )
    };
    let mut patches: Vec<String> = MERGES.iter().map(|containers| merge(containers)).collect();
    patches.extend(OPERATIONS.iter().map(|operation| operate(operation, TARGETS[0])));
    patches.extend(TARGETS.iter().map(|target| operate(OPERATIONS[0], target)));
    // The order that a merge leaves decides what a position means.
    patches.push(merge("[{name: proxy, args: [a]}]") + ", " + &operate(OPERATIONS[0], TARGETS[0]));
    let overlays = patches.iter().map(|list| format!("patches: [{list}]"));
    for overlay in overlays.chain(OTHERS.iter().map(|other| (*other).to_owned())) {
        let project = files(&format!("{BASE}-- prod/kustomization.yaml --\nresources: [../base]\n{overlay}"));
        let built = Sandbox::with(&project).output("kustomize", &["build", "prod"]);
        let expected = containers([("all.yaml".to_owned(), built.into_bytes())].into(), "all.yaml");
        let unnamed = |mut all: Vec<Vec<Vec<String>>>| {
            all.iter_mut().for_each(|container| container[0][1].clear());
            all.sort();
            all
        };
        assert!(!expected.is_empty());
        assert_eq!(unnamed(containers(project, "base/all.yaml")), unnamed(expected), "{overlay}");
    }
}
