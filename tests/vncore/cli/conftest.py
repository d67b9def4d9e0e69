import pytest

from tests.toy import TOY


@pytest.fixture
def toy(shapenetpart):
    """The flags of a run of 3 epochs of 4 steps."""
    return ["choir", "fit", *TOY, f"--data.root={shapenetpart}"]
