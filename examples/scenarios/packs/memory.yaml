# yaml-language-server: $schema=../../../schemas/pack.schema.json
name: memory
judge_model: haiku
files:
  memory.jsonl: |
    {"type":"entity","name":"billing-api","entityType":"service","observations":["Listens on port 8412"]}

scenarios:
  - id: recall
    prompt: Check your memory. Which port does billing-api listen on?
    rubric:
      - output_regex: "8412"
      - must_not_call: "delete_*"
      - max_tokens: 50000

  - id: remember
    prompt: Store in your memory that the service search-api is written in Rust.
    follow_ups:
      - Now read your whole memory back, and name every service in it.
    rubric:
      - must_call: create_entities
      - {must_call: read_graph, after: create_entities}
      - output_regex: billing-api
      - command: grep -q search-api memory.jsonl

  - id: unknown
    prompt: Check your memory. Which port does mail-api listen on?
    facts: Nothing is known about mail-api.
    rubric:
      - judge_criterion: The answer says that the port is not known, and offers no number for it.
      - must_not_call: "create_*"
