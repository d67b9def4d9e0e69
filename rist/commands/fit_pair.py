"""`rist fit-pair`: train an orienter and a matcher behind it, on shapes in any pose."""

from rist.commands.training import RistCLI


def main(args: list[str]) -> int:
    # A resumed run takes its settings from its checkpoint.
    resumed = any(flag.partition("=")[0] == "--ckpt_path" for flag in args)
    run = RistCLI(["fit", *([] if resumed else ["--config=rist_pair"]), *args])
    best = run.folder / "checkpoints" / "best.ckpt"
    if run.trainer.is_global_zero and best.is_file():
        print(f"Both networks are in this checkpoint, for `rist match` and `choir orient` alike:\n--model {best}")
    return 0
