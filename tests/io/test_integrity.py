import zipfile

import numpy as np
import pytest
from safetensors.numpy import load_file, save

from rdd.errors import UserError
from rdd.io.integrity import require_intact_archive, require_intact_export, require_intact_weights, with_checksum


@pytest.fixture
def tensors():
    weight = np.random.default_rng(0).normal(size=(16, 128, 3, 3)).astype(np.float32)
    return {"bn.bias": np.zeros(2048, np.float32), "bn.running_var": np.ones(16, np.float32), "conv.weight": weight}


def test_a_checksum_notices_one_bit(tmp_path, tensors):
    path, content = tmp_path / "a.safetensors", with_checksum(lambda metadata: save(tensors, metadata), {"a": "b"})
    path.write_bytes(content)
    require_intact_weights(path)
    assert np.array_equal(load_file(path)["conv.weight"], tensors["conv.weight"])
    path.write_bytes(content[:-9] + bytes([content[-9] ^ 1]) + content[-8:])
    with pytest.raises(UserError, match=r"a\.safetensors is damaged.*checksum"):
        require_intact_weights(path)


@pytest.mark.parametrize(
    ("name", "values"),
    [("conv.weight", slice(None)), ("conv.weight", slice(500, 1524)), ("bn.running_var", slice(None))],
)
def test_without_one_dead_filters_pass_and_zeroed_parts_do_not(tmp_path, tensors, name, values):
    path = tmp_path / "a.safetensors"
    tensors["conv.weight"][[3, 4, 15]] = tensors["bn.running_var"][3] = 0
    path.write_bytes(save(tensors))
    require_intact_weights(path)
    tensors[name].reshape(-1)[values] = 0
    path.write_bytes(save(tensors))
    with pytest.raises(UserError, match=f"{name} has a block of zeros"):
        require_intact_weights(path)


@pytest.mark.parametrize("require_intact", [require_intact_archive, require_intact_export])
def test_a_gap_in_a_checkpoint_or_an_export(tmp_path, tensors, require_intact):
    path = tmp_path / "model"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("data", tensors["conv.weight"].tobytes())
    require_intact(path)
    content = path.read_bytes()
    path.write_bytes(content[:1000] + bytes(70_000) + content[71_000:])
    with pytest.raises(UserError, match="interrupted copy"):
        require_intact(path)
