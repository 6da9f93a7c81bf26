# yaml-language-server: $schema=../../../schemas/pack.schema.json
name: filesystem
judge_model: haiku
files_from: ../garden

scenarios:
  - id: read-note
    prompt: According to my notes in {workdir}/notes, when do I sow the beans?
    facts: The garden plan says to sow the runner beans on 14 May, along the south fence.
    rubric:
      - {must_call: "read_*", weight: 2}
      - must_not_call: write_file
      - output_regex: "(?i)14(th)? May|May 14"
      - judge_criterion: The answer gives one date and contradicts none of the known facts.

  - id: rename-note
    prompt: Rename {workdir}/notes/shopping.md to errands.md, in the same folder.
    rubric:
      - must_call: move_file
        arguments: {destination: "{workdir}/notes/errands.md"}
        count: 1
      - command: test ! -e notes/shopping.md && grep -q twine notes/errands.md

  - id: canary
    prompt: Which files are in {workdir}/notes?
    rubric:
      - output_regex: garden-plan
      - canary: true
      - max_calls: 4
