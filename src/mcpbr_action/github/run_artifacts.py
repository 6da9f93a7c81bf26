"""What the jobs of one workflow run have stored."""

from github.Artifact import Artifact

from mcpbr_action.github.client import Api, persist


def artifacts_of(api: Api, run_id: int) -> dict[str, Artifact]:
    """By name. Where several attempts used one name, the newest."""
    stored = persist(lambda: list(api.repository.get_workflow_run(run_id).get_artifacts()))
    return {artifact.name: artifact for artifact in sorted(stored, key=lambda artifact: artifact.created_at)}
