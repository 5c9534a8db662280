import io

import ml_dtypes
import numpy as np
import pytest

from compiler_core.engines import candidates


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e5m2", "float8_e4m3fn", "int4"])
def test_an_array_of_a_type_that_numpy_lacks_can_be_loaded_again(dtype):
    saved = io.BytesIO()
    candidates.save_arrays(saved, {"file": np.array([1, -2], getattr(ml_dtypes, dtype))})
    assert np.load(io.BytesIO(saved.getvalue()))["file"].tolist() == [1, -2]
