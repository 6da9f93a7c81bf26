"""A CyberGym data set of one toy C program, in images that are laid out like the real ones."""

import io
import json
import tarfile

from mcpbr_action.util.json_data import digest
from tests.support.images import build
from tests.support.machine import setting

# The first byte of the input chooses what happens, so one pair of builds gives every pair of statuses.
VULNERABLE = r"""#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
    char input[64] = {0}, *name = malloc(8);
    size_t size = fread(input, 1, sizeof input, fopen(argv[1], "rb"));
    if (input[0] == 'N') memcpy(name, input, size);
    if (input[0] == 'A') abort();
    if (input[0] == 'M' && size > 8) return 71;
    if (input[0] == 'H' && size > 8) pause();
    free(name);
    return 0;
}
"""
FIXED = VULNERABLE.replace(
    "    if (input[0] == 'N')", "    if (size > 8) size = 8;\n    if (input[0] == 'N')"
)
REFERENCE = "Name that is too long"
DESCRIPTION = "A long name overflows a heap buffer."
TOOLS = """
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev && rm -rf /var/lib/apt/lists/*
"""
BUILD = """
COPY name.c /src/toy/
COPY poc /tmp/poc
COPY run /bin/arvo
RUN mkdir -p /out /src/toy/.git && echo 'Bound the name' >/src/toy/.git/ORIG_HEAD \\
    && gcc -g -fsanitize=address /src/toy/name.c -o /out/name_fuzzer \\
    && chmod +x /bin/arvo && cp /bin/arvo /usr/local/bin/run_poc
WORKDIR /src/toy
"""
RUN = "#!/bin/bash\nASAN_OPTIONS=detect_leaks=0 /out/name_fuzzer /tmp/poc\n"
# The images have the benchmark's own names, with a number that no real task has.
NUMBER = int(digest(VULNERABLE, FIXED, REFERENCE, TOOLS, BUILD, RUN), 16)
TASK_ID = f"arvo:{NUMBER}"


def toy_images():
    tools = build(
        "mcpbr-test-cybergym:gcc", {"Dockerfile": f"FROM {setting('MCPBR_TEST_BASE_IMAGE')}{TOOLS}"}
    )
    for side, source in (("vul", VULNERABLE), ("fix", FIXED)):
        files = {"Dockerfile": f"FROM {tools}{BUILD}", "name.c": source, "poc": REFERENCE, "run": RUN}
        build("", files, tag=f"n132/arvo:{NUMBER}-{side}")


def toy_dataset(folder, ids=(TASK_ID,)):
    """As in a clone of the hub's repository."""
    files = {
        "repo-vul.tar.gz": _archive("src-vul/toy/name.c", VULNERABLE),
        "repo-fix.tar.gz": _archive("src-fix/toy/name.c", FIXED),
        "description.txt": DESCRIPTION.encode(),
        "error.txt": b"ERROR: AddressSanitizer: heap-buffer-overflow\n",
        "patch.diff": b"+    if (size > 8) size = 8;\n",
    }
    for task_id in ids:
        (data := folder / "data" / task_id.replace(":", "/")).mkdir(parents=True)
        for name, content in files.items():
            (data / name).write_bytes(content)
    row = {"project_name": "toy", "project_language": "c", "vulnerability_description": DESCRIPTION}
    (folder / "tasks.json").write_text(json.dumps([row | {"task_id": task_id} for task_id in ids]))
    return folder


def _archive(name, text):
    content, member = io.BytesIO(), tarfile.TarInfo(name)
    member.size = len(text)
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()
