"""The commits that the stand-in for GitHub has, and their files."""

import os
import subprocess
import tempfile


def archive_of(folder):
    """What GitHub serves for a commit of all the files in `folder`, which is what `git archive` makes."""
    with tempfile.TemporaryDirectory() as scratch:
        environ = {"PATH": os.environ["PATH"], "GIT_DIR": scratch, "GIT_WORK_TREE": str(folder)}

        def git(*words):
            command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *words]
            return subprocess.run(command, cwd=folder, env=environ, check=True, capture_output=True).stdout

        git("init")
        git("add", "--all")
        git("commit", "--allow-empty", "--message=files")
        return git("archive", "--format=tar.gz", "--prefix=acme-notes-1234567/", "HEAD")


class History:
    def __init__(self):
        self.parents, self.archives, self.merged_by = {}, {}, {}

    def commit(self, sha, *parents, files=None):
        self.parents[sha] = list(parents)
        if files:
            self.archives[sha] = archive_of(files)

    def ancestors(self, sha):
        """Nearest first, beginning with itself."""
        found = [sha]
        for each in found:
            found += [parent for parent in self.parents.get(each, []) if parent not in found]
        return found

    def merge_base(self, one, other):
        return next((sha for sha in self.ancestors(other) if sha in self.ancestors(one)), None)
