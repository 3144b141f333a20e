"""Multiplies matrices with the library that is named, knowing nothing of autotune, and checks the results."""

import importlib
import sys

import numpy as np

random = np.random.default_rng(0)


def check(to_gpu, to_host, tolerance):
    for a_shape, b_shape in [((300, 520), (520, 264)), ((33, 1001), (1001, 77)), ((3, 64, 96), (3, 96, 80))]:
        a, b = (to_gpu(random.standard_normal(shape, np.float32)) for shape in (a_shape, b_shape))
        expected = to_host(a).astype(np.float64) @ to_host(b).astype(np.float64)
        assert np.linalg.norm(to_host(a @ b) - expected) < tolerance * np.linalg.norm(expected)


library = importlib.import_module(sys.argv[1])
for dtype, tolerance in [("float32", 1e-6), ("float16", 1e-3)]:
    if sys.argv[1] == "torch":
        check(lambda x, t=dtype: library.from_numpy(x.astype(t)).cuda(), lambda x: x.cpu().numpy(), tolerance)
    elif sys.argv[1] == "cupy":
        check(lambda x, t=dtype: library.asarray(x, t), library.asnumpy, tolerance)
    else:
        library.config.update("jax_default_matmul_precision", "highest")
        check(lambda x, t=dtype: library.numpy.asarray(x, t), np.asarray, tolerance)

# CuPy passes a batch that it has broadcast as arrays of pointers.
if sys.argv[1] != "jax":
    to_gpu = library.asarray if sys.argv[1] == "cupy" else lambda x: library.from_numpy(x).cuda()
    for unit in (1, 1j):
        a, b = (random.integers(-9, 9, (2, *shape)).astype(float) for shape in ((5, 1, 3, 4), (7, 4, 2)))
        a, b = a[0] + unit * a[1], b[0] + unit * b[1]
        assert (to_gpu(a) @ to_gpu(b).conj() == to_gpu(a @ b.conj())).all()

# cuDNN finds its own parts with dlsym, which the drop-in defines.
if sys.argv[1] == "torch":
    image, weights = library.randn(2, 8, 16, 16), library.randn(4, 8, 3, 3)
    convolve = library.nn.functional.conv2d
    assert library.allclose(convolve(image.cuda(), weights.cuda()).cpu(), convolve(image, weights), atol=0.1)
print("right")
