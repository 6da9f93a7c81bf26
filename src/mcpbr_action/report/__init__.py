"""Pure views of a run: the comment, annotations, JUnit and the console summary."""
