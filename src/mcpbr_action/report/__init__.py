"""Pure views of a run: the comment, the console, the HTML report, annotations, JUnit, SARIF and the badge."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel has the templates inside the package; a checkout has them beside src/.
TEMPLATE_FOLDERS = (_PACKAGE / "templates", _PACKAGE.parents[1] / "templates")
