from mcpbr_action.record import store
from mcpbr_action.record.run import SCHEMA_VERSION, Run
from mcpbr_action.record.transcript import Transcript
from mcpbr_action.record.trial import Trial
from mcpbr_action.util.secrets import Redactor
from tests.support.made_up import record, seeded


def test_any_run_reads_back_as_it_was_saved(tmp_path):
    folder = store.RunFolder(tmp_path, Redactor(["never-there"]))
    for rng in seeded(100):
        run = record(rng, Run).model_copy(update={"schema_version": SCHEMA_VERSION})
        folder.save_record(store.RESULTS, run)
        saved = (tmp_path / store.RESULTS).read_bytes()
        again = store.read_run(tmp_path)
        assert again.model_dump() == run.model_dump(), rng.number
        folder.save_record(store.RESULTS, again)
        assert (tmp_path / store.RESULTS).read_bytes() == saved, rng.number


def test_any_trial_stays_in_its_folder_and_its_transcript_reads_back(tmp_path):
    folder, owners = store.RunFolder(tmp_path, Redactor()), {}
    for rng in seeded(100):
        trial, transcript = record(rng, Trial), record(rng, Transcript)
        trial.folder = store.trial_folder(trial.task_id, trial.arm, trial.number)
        transcript.sample = trial.sample
        folder.save_trial(trial, transcript, {})
        home = (tmp_path / trial.folder).resolve().parent
        assert home.parent == tmp_path / "trials" or not trial.task_id, rng.number
        assert owners.setdefault(str(home).lower(), trial.task_id) == trial.task_id, rng.number
        assert store.read_transcript(tmp_path, trial) == transcript, rng.number
