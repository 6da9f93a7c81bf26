# yaml-language-server: $schema=../../../schemas/pack.schema.json
# Add this pack to `scenarios` in ../memory.yaml.
calls:
  - id: create
    tool: create_entities
    arguments:
      entities:
        - {name: billing, entityType: service, observations: [Listens on 8412]}
        - {name: mail, entityType: service, observations: []}
  - {id: relate, tool: create_relations, arguments: &uses {relations: [{from: billing, to: mail, relationType: uses}]}}
  - {id: observe, tool: add_observations, arguments: {observations: [{entityName: mail, contents: [In Rust]}]}}
  - id: observe-unknown
    tool: add_observations
    arguments: {observations: [{entityName: nope, contents: [In Go]}]}
    expect: {is_error: true, regex: not found}
  - {id: find, tool: search_nodes, arguments: {query: rust}, expect: {json: {entities: [{name: mail}]}}}
  - {id: open, tool: open_nodes, arguments: {names: [billing, mail]}, expect: {json: *uses}}

  - {id: unrelate, tool: delete_relations, arguments: *uses}
  - {id: unrelated, tool: read_graph, expect: {json: {relations: []}}}
  - {id: unobserve, tool: delete_observations, arguments: {deletions: [{entityName: mail, observations: [In Rust]}]}}
  - {id: delete, tool: delete_entities, arguments: {entityNames: [billing]}}
  - {id: deleted, tool: read_graph, expect: {json: {entities: [{name: mail, observations: []}]}, not_regex: billing}}
