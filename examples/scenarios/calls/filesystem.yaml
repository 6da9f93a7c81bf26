# yaml-language-server: $schema=../../../schemas/pack.schema.json
# Add this pack to `scenarios` in ../filesystem.yaml. Each write is read back by the call after it.
files:
  notes/beans.md: "Sow on 14 May.\n"
  notes/peas.md: "Sow in March.\n"

calls:
  - {id: roots, tool: list_allowed_directories, expect: {regex: "{workdir}"}}
  - {id: read, tool: read_text_file, arguments: {path: "{workdir}/notes/beans.md"}, expect: {regex: 14 May}}
  - id: read-two
    tool: read_multiple_files
    arguments: {paths: ["{workdir}/notes/beans.md", "{workdir}/notes/peas.md"]}
    expect: {regex: "(?s)14 May.*March"}
  - id: outside
    tool: read_text_file
    arguments: {path: "{workdir}/../outside.txt"}
    expect: {is_error: true, regex: "(?i)access denied"}
  - {id: info, tool: get_file_info, arguments: {path: "{workdir}/notes/beans.md"}, expect: {regex: "size: 15"}}
  - id: search
    tool: search_files
    arguments: {path: "{workdir}", pattern: "**/p*.md"}
    expect: {regex: peas.md, not_regex: beans}
  - {id: sizes, tool: list_directory_with_sizes, arguments: {path: "{workdir}/notes"}, expect: {regex: 15 B}}

  - {id: make-folder, tool: create_directory, arguments: {path: "{workdir}/old"}}
  - {id: move, tool: move_file, arguments: {source: "{workdir}/notes/peas.md", destination: "{workdir}/old/peas.md"}}
  - id: moved
    tool: directory_tree
    arguments: {path: "{workdir}"}
    expect: {json: [{name: old, children: [{name: peas.md}]}]}
  - {id: write, tool: write_file, arguments: {path: "{workdir}/notes/kale.md", content: Sow in June.}}
  - {id: written, tool: list_directory, arguments: {path: "{workdir}/notes"}, expect: {regex: kale.md}}
  - id: edit
    tool: edit_file
    arguments: {path: "{workdir}/notes/kale.md", edits: [{oldText: June, newText: July}]}
  - {id: edited, tool: read_text_file, arguments: {path: "{workdir}/notes/kale.md"}, expect: {regex: July}}
