import io
import math

import pytest
import torch
import yaml

from tests.commands import last
from tests.toy import TOY, stored
from vncore.errors import InputError
from vncore.training.optimization import Optimization

ALGORITHMS = [name for name in torch.optim.__all__ if name[0].isupper() and name not in ("Optimizer", "SparseAdam")]
SCHEDULES = {
    **dict.fromkeys(("CosineAnnealingLR", "OneCycleLR", "PolynomialLR", "LinearLR")),
    "ConstantLR": {"total_iters": 5},
    "StepLR": {"step_size": 2},
    "MultiStepLR": {"milestones": [2, 4]},
    "ExponentialLR": {"gamma": 0.5},
    "CosineAnnealingWarmRestarts": {"T_0": 3},
    "CyclicLR": {"base_lr": 1e-4, "step_size_up": 2},
}


def rates(optimizer, scheduler, count):
    found = []
    for _ in range(count):
        found.append(optimizer.param_groups[0]["lr"])
        optimizer.step()
        scheduler.step()
    return found


def build(optimization, steps=10):
    optimizer = optimization.optimizer([torch.nn.Parameter(torch.ones(2, 2))])
    return optimizer, optimization.scheduler(optimizer, steps, math.inf)


@pytest.mark.parametrize("name", [*ALGORITHMS, "torch.optim.Muon"])
def test_each_of_torchs_optimisers_can_be_named(name):
    weights = torch.nn.Parameter(torch.eye(2))
    optimizer = Optimization(name, learning_rate=0.1).optimizer([weights])
    optimizer.step(lambda: (loss := weights.square().sum()).backward() or loss)
    assert type(optimizer).__name__ == name.rpartition(".")[2]
    assert weights.square().sum() < 2


@pytest.mark.parametrize("warmup", [0, 0.2])
@pytest.mark.parametrize("name", SCHEDULES)
def test_each_scheduler_can_be_named_and_stored_as_plain_data(name, warmup):
    optimization = Optimization("sgd", schedule=name, schedule_options=SCHEDULES[name], warmup=warmup)
    whole, first, second = rates(*build(optimization), 10), build(optimization), build(optimization)
    assert len(set(whole)) > 1
    assert not warmup or whole[0] < whole[1] < optimization.learning_rate
    early, file = rates(*first, 4), io.BytesIO()
    torch.save([part.state_dict() for part in first], file)
    for part, state in zip(second, torch.load(io.BytesIO(file.getvalue()), weights_only=True), strict=True):
        part.load_state_dict(state)
    assert early + rates(*second, 6) == whole


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"algorithm": "adamant"}, "adamant"),
        ({"algorithm": "os.system"}, "os.system"),
        ({"algorithm_options": {"nesterov": True}}, "nesterov"),
        ({"schedule": "StepLR"}, "step_size"),
        ({"schedule": "ReduceLROnPlateau", "warmup": 0.1}, "warm-up"),
        ({"schedule_options": {"gamma": 0.1}}, "no schedule_options"),
    ],
)
def test_a_wrong_name_or_option_is_named(options, cause):
    with pytest.raises(InputError, match=cause):
        build(Optimization(**options))


@pytest.mark.parametrize(
    ("schedule", "factor"),
    [
        ("schedule: StepLR, schedule_interval: epoch, schedule_options: {step_size: 1, gamma: 0.5}", 1 / 8),
        ("schedule: ReduceLROnPlateau, schedule_options: {patience: 0, factor: 0.5, threshold: 0.99}", 1 / 4),
    ],
)
def test_a_config_names_them_and_the_run_resumes(schedule, factor, commands, shapenetpart, tmp_path):
    text = f"algorithm: RMSprop, learning_rate: 0.01, algorithm_options: {{eps: 1e-6}}, {schedule}"
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump({"model": {"optimization": yaml.safe_load(f"{{{text}}}")}}))
    flags = ["--config", tmp_path / "mine.yaml", "--data.root", shapenetpart, "--trainer.max_epochs=2"]
    folder = commands.run("choir", "fit", *TOY, *flags)
    commands.run("choir", "fit", "--ckpt_path", last(folder), "--trainer.max_epochs=3")
    (group,) = stored(last(folder))["optimizer_states"][0]["param_groups"]
    assert (group["eps"], group["alpha"], group["lr"]) == (1e-6, 0.99, pytest.approx(0.01 * factor))
