"""How the module behaves in someone else's process."""

import multiprocessing
import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import chasm
import joblib
import numpy as np
import pytest
from harness import save_nifti, write_study
from samples import SMALL, case, cohort, output_of, posix_only, script

NOISE = (
    "import chasm, numpy as np; noise = np.random.default_rng(0).integers(0, 999, (4, 300, 300))"
)
ENDLESS = {
    "maps": "chasm.feature_maps(noise, haralick={'window': 21, 'dimensions': 3}, progress=True)",
    "fit": "chasm.Habitats(som={'epochs': 10**6}, progress=True).fit(dict(id='a', image=noise))",
    "som": "chasm.SOM(epochs=10**6, progress=True).fit(noise.reshape(-1, 4))",
    "run": "chasm.run('config.json', som={'epochs': 10**6}, progress=True)",
}


def labels_of(model, image):
    return model.predict(image, case()["mask"]).labels.tobytes()


@pytest.mark.parametrize(
    "pool", ["threads", pytest.param("fork", marks=posix_only), "spawn", "loky"]
)
def test_workers_give_the_same_labels_after_the_parent_has_worked(pool, tmp_path):
    model = chasm.Habitats(threads=2, **SMALL).fit(cohort())
    jobs = [
        (model, save_nifti(tmp_path / f"{own['id']}.nii", own["image"])) for own in cohort()
    ] * 3
    expected = [labels_of(*job) for job in jobs]
    if pool == "threads":
        with ThreadPoolExecutor(4) as threads:
            found = list(threads.map(lambda job: labels_of(*job), jobs))
    elif pool == "loky":
        found = joblib.Parallel(2)(joblib.delayed(labels_of)(*job) for job in jobs)
    else:
        with multiprocessing.get_context(pool).Pool(2) as processes:
            found = processes.starmap_async(labels_of, jobs).get(60)
    assert found == expected
    assert labels_of(*jobs[0]) == expected[0]


def test_other_threads_run_meanwhile():
    inside, turns = threading.Event(), []

    class Watched:
        def __array__(self, dtype=None, copy=None):
            inside.set()
            return np.random.default_rng(0).integers(0, 999, (2, 300, 300))

    worker = threading.Thread(
        target=lambda: chasm.feature_maps(Watched(), haralick={"window": 31}, threads=1)
    )
    worker.start()
    inside.wait()
    while worker.is_alive():
        turns.append(worker.join(0.001))
    # With the GIL held, this would get a turn only at the library's few reports of progress.
    assert len(turns) > 40


@posix_only
@pytest.mark.parametrize("work", ENDLESS)
def test_ctrl_c_stops_the_work_and_python_goes_on(work, tmp_path):
    write_study(tmp_path)
    code = f"""
        {NOISE}
        # A shell's background job inherits SIGINT ignored, and Python leaves it so.
        import signal; signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            {ENDLESS[work]}
        except KeyboardInterrupt:
            print(chasm.feature_maps(noise[0, :9, :9]).values.shape)
        """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(script(code), cwd=tmp_path, **pipes) as python:
        shown = b""
        while shown.count(b"\r") < (1 if work == "run" else 3) and python.poll() is None:
            shown += python.stderr.read1()
        python.send_signal(signal.SIGINT)
        try:
            assert python.communicate(timeout=30)[0] == b"(81, 16)\n"
        finally:
            python.kill()


SLOW = f"{NOISE}; import time\n" + (
    "class Slow:\n"
    "    def __array__(self, dtype=None, copy=None): time.sleep(1.1); return noise\n"
    "maps = chasm.feature_maps(Slow(), spacing=(1, 1, 1))"
)


@posix_only
def test_progress_shows_in_a_terminal_and_not_in_a_pipe():
    assert output_of(SLOW) == ""
    ours, theirs = os.openpty()
    subprocess.run(script(SLOW), stderr=theirs, check=True)
    shown = os.read(ours, 1 << 16)
    assert b"% features" in shown
    assert shown.endswith(b"\r\x1b[K")


@pytest.mark.filterwarnings("ignore")
def test_progress_shows_in_a_notebook():
    run_kernel = pytest.importorskip("jupyter_client.manager").run_kernel
    messages = []
    with run_kernel() as kernel:
        kernel.execute_interactive(SLOW, output_hook=messages.append, timeout=60)
    shown = [own["content"]["data"]["text/html"] for own in messages if "data" in own["content"]]
    assert shown[0].startswith("<progress value=")
    assert shown[-1] == ""


@pytest.mark.parametrize("order", [1, -1])
def test_it_is_silent_beside_other_libraries_in_either_order(order, tmp_path):
    uses = [
        "import h5py; h5py.File('a.h5', 'w').create_dataset('a', data=[1]).file.close()",
        "import SimpleITK as s; s.WriteImage(s.Image(3, 3, 3, 2), 'a.nrrd'); s.ReadImage('a.nrrd')",
        "from sklearn.cluster import KMeans; KMeans(2).fit([[0], [1], [5]])",
        f"{NOISE}; cases = [{{'id': 'a', 'image': noise[:, :30, :30], 'spacing': (2, 1, 1)}}]; "
        "chasm.Habitats(som={'epochs': 2}).fit(cases).save('m.h5'); chasm.Habitats.load('m.h5')",
        "import h5py, chasm\ntry: chasm.Habitats.load('a.nrrd')\nexcept chasm.Error: pass",
    ]
    code = "\n".join(uses[::order] * 2)
    assert output_of(code, cwd=tmp_path, env={**os.environ, "PYTHONWARNINGS": "ignore"}) == ""


def test_it_takes_tensors():
    torch = pytest.importorskip("torch", reason="PyTorch is large; install it to run this")
    image = torch.from_numpy(case()["image"]).permute(0, 2, 1)
    torch.ones(500, 500).matmul(torch.ones(500, 500))
    maps = chasm.feature_maps(image, image > 0)
    assert np.array_equal(maps.values, chasm.feature_maps(image.numpy(), image.numpy() > 0).values)


def test_numpy_and_pandas_are_enough():
    code = f"""
        import sys
        sys.modules.update(dict.fromkeys(["sklearn", "matplotlib", "SimpleITK", "nibabel", "h5py"]))
        {NOISE}
        image = noise[:, :30, :30]
        model = chasm.Habitats(3, som={{"epochs": 2}}).fit([{{"id": "a", "image": image}}])
        print(model.predict(image).labels.max(), chasm.SOM(2, 2).fit(image[0]).weights_.shape)
        """
    assert "3 (2, 2, 30)" in output_of(code)
