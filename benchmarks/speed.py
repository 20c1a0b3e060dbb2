"""Times the machine observers and the noise beside their peers, interleaved in one run.

python benchmarks/speed.py [--rounds 5] [--only retinaface|encoders|agreement|noise|viola-jones|commands]
    [--as-laptop avx2|vnni]

--as-laptop hides the CPU's newer instructions from every library, with laptop.c. It needs a C compiler.
"""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import torch

from pareidolab.commands import machine, main
from pareidolab.formats.images import read_image
from pareidolab.machine_observer.device import choose_device, fastest_type
from pareidolab.machine_observer.model import Model
from pareidolab.machine_observer.observers.dino import encoder
from pareidolab.machine_observer.observers.likeness import encoder as siglip
from pareidolab.machine_observer.observers.names import CASCADES
from pareidolab.machine_observer.observers.retinaface.loading import weights_of
from pareidolab.machine_observer.observers.retinaface.network import network_input
from pareidolab.machine_observer.observers.retinaface.weights import load_network
from pareidolab.machine_observer.registry import load_model
from pareidolab.machine_observer.viewing import view
from pareidolab.stimuli.build import build_stimuli
from pareidolab.stimuli.families.gaussian import noise_field
from pareidolab.study import StudyFolder
from pareidolab.work.parallel import cores, in_parallel

from support.helpers import SHARED
from support.plain import plain_cascade_detections, plain_detections, plain_noise
from support.virtual_lab import BIN

PUBLISHED_GFLOP = 5.0
# Idle thread pools spin for a moment, and would slow whoever is timed next.
COOL_DOWN_S = 0.15
# Makes Numba and OpenCV use the instructions of an ordinary laptop, without AVX-512.
AVX2_ONLY = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "", "OPENCV_CPU_DISABLE": "AVX512-SKX"}
EAGER_ALONE = """
import statistics, timeit, torch
from pareidolab.machine_observer.observers.retinaface.loading import weights_of
from pareidolab.machine_observer.observers.retinaface.weights import load_network
network, batch = load_network(weights_of("pretrained")), 50 * torch.randn(1, 3, 1024, 1024)
with torch.inference_mode():
    print(statistics.median(timeit.repeat(lambda: network(batch), number=1, repeat=25)[5:]))
"""


def interleaved(contenders, rounds, cpu_s=None):
    """{name: (function, units of work)} to {name: seconds per unit in each round}, after a round of warm-up.

    Each name's CPU time is added to the Counter `cpu_s`. Other work on the computer disturbs it much less.
    """
    seconds = {name: [] for name in contenders}
    for number in range(rounds + 1):
        for name, (function, units) in contenders.items():
            time.sleep(COOL_DOWN_S)
            start, cpu_start = time.perf_counter(), time.process_time()
            function()
            seconds[name].append((time.perf_counter() - start) / units)
            if number and cpu_s is not None:
                cpu_s[name] += time.process_time() - cpu_start
    return {name: np.array(times[1:]) for name, times in seconds.items()}


def spread(values, digits=2):
    return f"{np.median(values):.{digits}f} ({values.min():.{digits}f} to {values.max():.{digits}f})"


def repeated(function, times):
    return lambda: [function() is None for _ in range(times)], times


def counts(model, study, stimuli):
    seen = view(model, (partial(stimulus.read, study.stimuli) for stimulus in stimuli))
    return [len(model.counted(found)) for _, found in seen]


def retinaface(study, rounds):
    stimuli = study.current_stimuli()[:36]
    pixels = stimuli[5].read(study.stimuli)
    network, ours = load_network(weights_of("pretrained")), load_model("pretrained", device="cpu")
    batch, export = network_input(torch.tensor(pixels)[None]).contiguous(), str(study.folder / "plain.onnx")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(network, (batch,), export, input_names=["images"], dynamo=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cores()
    runtime, dnn = onnxruntime.InferenceSession(export, options), cv2.dnn.readNetFromONNX(export)
    matrix = torch.rand(2048, 2048)
    contenders = {
        "ours, PNG files to counts": (lambda: counts(ours, study, stimuli), len(stimuli)),
        "ours, network alone": (lambda: list(in_parallel(ours.observer.outputs, [pixels] * 24)), 24),
        "eager torch, forward pass": repeated(torch.inference_mode()(lambda: network(batch)), 8),
        "ONNX Runtime, plain export": repeated(lambda: runtime.run(None, {"images": batch.numpy()}), 16),
        "OpenCV DNN, plain export": repeated(
            lambda: (dnn.setInput(batch.numpy()), dnn.forward(dnn.getUnconnectedOutLayersNames())), 8
        ),
        "matrix": repeated(lambda: matrix.numpy() @ matrix.numpy(), 3),
    }
    device = choose_device()
    if device.type != "cpu":
        on_gpu, many = load_model("pretrained", device=str(device)), study.current_stimuli() * 4
        card = torch.cuda.get_device_name(device) if device.type == "cuda" else "MPS"
        contenders[f"ours on {card}, files to counts"] = (lambda: counts(on_gpu, study, many), len(many))
    seconds = interleaved(contenders, rounds)
    rate = 2 * 2048**3 / 1e9 / seconds.pop("matrix")
    print(f"\nRetinaFace, 1024 px, {cores()} cores: ms per image; times as fast as eager torch")
    for name, times in seconds.items():
        print(f"  {name:34}{spread(1000 * times, 1):26}{spread(seconds['eager torch, forward pass'] / times)}")
    # Eager torch is much faster once malloc keeps large blocks, as it does here after the other contenders have run.
    fresh = subprocess.run([sys.executable, "-c", EAGER_ALONE], cwd=study.folder, capture_output=True, check=True)
    ratio = spread(float(fresh.stdout) / seconds["ours, PNG files to counts"])
    print(
        f"  Eager torch in a process of its own: {1000 * float(fresh.stdout):.1f}; ours from files over that: {ratio}"
    )
    alone = seconds["ours, network alone"]
    print(f"  Our network over ONNX Runtime's plain export: {spread(seconds['ONNX Runtime, plain export'] / alone)}")
    print(
        f"  Share of the float32 matrix rate ({np.median(rate):.0f} GFLOP/s): {spread(PUBLISHED_GFLOP / alone / rate)}"
    )
    if device.type == "cpu":
        print("  GPU: not measured")


def encoders(study, rounds):
    """Times all of dino, and the image encoder that likeness adds to it, beside the encoders alone in transformers."""
    from transformers import Dinov2Model, SiglipVisionModel, logging

    logging.set_verbosity_error()

    stimuli, cpu, dino = study.current_stimuli()[:4], torch.device("cpu"), load_model("dino", device="cpu")
    dtypes = dict.fromkeys([fastest_type(cpu), torch.float32, torch.int8])

    def as_dino(dtype):
        return replace(dino, observer=replace(dino.observer, encoder=encoder.Encoder(cpu, dtype)))

    def as_siglip(dtype):
        embed = siglip.ImageEncoder(cpu, dtype)
        return Model("SigLIP", lambda pixels: (torch.set_num_threads(1), embed(pixels)), {}, is_thread_safe=True)

    for name, ours, network, weights, side in (
        ("dino", as_dino, Dinov2Model, encoder.DINOV2, encoder.INPUT_PX),
        ("SigLIP", as_siglip, SiglipVisionModel, siglip.SIGLIP, siglip.INPUT_PX),
    ):
        plain = network.from_pretrained(weights.repository, revision=weights.revision).eval()
        batch = torch.randn(len(stimuli), 3, side, side)
        loaders = [partial(stimulus.read, study.stimuli) for stimulus in stimuli]
        contenders = {f"ours in {dtype}, from files": partial(view_all, ours(dtype), loaders) for dtype in dtypes}
        contenders["transformers"] = partial(on_all_cores, plain, batch)
        if name == "dino" and choose_device().type != "cpu":
            contenders[f"ours on {choose_device()}"] = partial(view_all, load_model("dino"), loaders)
        cpu_s = Counter()
        seconds = interleaved({key: (run, len(stimuli)) for key, run in contenders.items()}, rounds, cpu_s)
        print(f"\n{name}, {cores()} cores: ms per image; times as fast as transformers; the same in CPU time")
        for key, times in seconds.items():
            ratios = f"{spread(seconds['transformers'] / times):24}{cpu_s['transformers'] / cpu_s[key]:.2f}"
            print(f"  {key:38}{spread(1000 * times, 0):22}{ratios}", flush=True)


def view_all(model, loaders):
    return [output for _, output in view(model, loaders)]


@torch.inference_mode()
def on_all_cores(network, batch):
    torch.set_num_threads(cores())
    network(batch)


def agreement(study, rounds):
    stimuli = study.current_stimuli()
    for name in ("pretrained", "animal"):
        fast, network = counts(load_model(name), study, stimuli), load_network(weights_of(name))
        plain = [plain_detections(network, stimulus.read(study.stimuli), 0.099).scores for stimulus in stimuli]
        equal = sum(count == np.sum(scores > 0.1) for count, scores in zip(fast, plain, strict=True))
        near = sum(np.sum(scores > 0.101) <= count <= len(scores) for count, scores in zip(fast, plain, strict=True))
        print(f"\n{name}: counts equal the plain path's on {equal} of {len(stimuli)} images; on {near} within 0.001")


def noise(study, rounds):
    widths, rng = study.design.axis.levels, np.random.default_rng(0)
    seconds = interleaved(
        {
            "ours": (
                lambda: [
                    noise_field(w, 1024, study.settings.stimuli.rng_of({"filter_width": w}, "A", i)) is None
                    for w in widths
                    for i in range(5)
                ],
                45,
            ),
            "plain": (lambda: [plain_noise(w, 1024, rng) is None for w in widths], 9),
        },
        rounds,
    )
    ours, plain = seconds["ours"], seconds["plain"]
    print(f"\nNoise, mean of nine widths: {spread(1000 * ours, 1)} ms; plain {spread(1000 * plain, 1)} ms")
    print(f"  Times as fast: {spread(plain / ours, 1)}")


def cascade_images(study):
    """Returns the files of the paper's noise, of 1/f noise and of photographs, if there are any."""
    first = {stimulus.conditions["filter_width"]: stimulus for stimulus in study.current_stimuli()[::-1]}
    files = {"the paper's noise": [study.stimuli / stimulus.file for stimulus in first.values()], "1/f noise": []}
    frequency = np.hypot(*np.meshgrid(*[np.fft.fftfreq(1024)] * 2)).clip(1 / 1024)
    for seed in range(4):
        field = np.fft.ifft2(np.fft.fft2(np.random.default_rng(seed).normal(size=(1024, 1024))) / frequency).real
        files["1/f noise"].append(study.folder / f"pink-{seed}.png")
        cv2.imwrite(str(files["1/f noise"][-1]), np.uint8(np.clip(128 + 40 * field / field.std(), 0, 255)))
    photographs = sorted((SHARED / "data/faces_in_things").rglob("*.jpg"))[:20]
    return files | ({"photographs": photographs} if photographs else {})


def viola_jones(study, rounds):
    print(f"\nViola-Jones for {os.environ.get('NUMBA_CPU_NAME', 'this CPU')}, {cores()} cores, from files to counts:")
    print("ms per image, ours and OpenCV's; times as fast; the same in CPU time; identical boxes and scores")
    for (kind, paths), name in product(cascade_images(study).items(), CASCADES):
        ours, loaders = load_model(name), [partial(read_image, path) for path in paths]
        # As in release 0.2.0, OpenCV has every core for one image while other threads read the next files.
        opencv = Model(name, partial(plain_cascade_detections, name, settings=ours.observer.settings), {})
        answers, cpu_s = {}, Counter()

        def run(key, model, loaders=loaders, answers=answers):
            answers[key] = [(found.boxes.tolist(), found.scores.tolist()) for found in view_all(model, loaders)]

        models = {"ours": ours, "OpenCV": opencv}
        seconds = interleaved(
            {key: (partial(run, key, models[key]), len(paths)) for key in models}, min(rounds, 3), cpu_s
        )
        ms = "".join(f"{1000 * np.median(times):8.1f}" for times in seconds.values())
        ratios = f"{spread(seconds['OpenCV'] / seconds['ours'], 1):22}{cpu_s['OpenCV'] / cpu_s['ours']:4.1f}"
        print(f"  {name:17}{kind:19}{ms}   {ratios}   {answers['ours'] == answers['OpenCV']}", flush=True)
    if "NUMBA_CPU_NAME" not in os.environ and platform.machine() in ("x86_64", "AMD64"):
        again = [sys.executable, __file__, "--only", "viola-jones", "--rounds", str(rounds)]
        subprocess.run(again, env=os.environ | AVX2_ONLY, check=True)


def commands(study, rounds):
    from typer.main import get_command

    def run(name, *arguments):
        return partial(subprocess.run, [BIN / name, *arguments], cwd=study.folder, capture_output=True, check=True), 1

    helps = {("analyze",): run("analyze", "--help")}
    for name, app in (("pareidolab", main.app), ("machine-observer", machine.app)):
        helps |= {(name, *sub): run(name, *sub, "--help") for sub in [(), *zip(get_command(app).commands)]}
    slowest = max(np.median(times) for times in interleaved(helps, 1).values())
    whole = {"stimuli": run("pareidolab", "stimuli"), "view": run("machine-observer", "--model", "animal", "--replace")}
    seconds = interleaved(whole, min(rounds, 3))
    print(f"\nSlowest of {len(helps)} --help: {slowest:.2f} s")
    print(f"pareidolab stimuli, 180 images: {spread(seconds['stimuli'], 1)} s")
    print(f"machine-observer --model animal, 180 images, start to end: {spread(seconds['view'], 1)} s")


def again_as_laptop(keeps_vnni):
    """Runs this benchmark again with the CPU's newer instructions hidden, and returns its exit code."""
    with tempfile.TemporaryDirectory() as scratch:
        library = f"{scratch}/laptop.so"
        subprocess.run(
            ["cc", "-O2", "-shared", "-fPIC", Path(__file__).with_name("laptop.c"), "-o", library], check=True
        )
        environment = os.environ | {"LD_PRELOAD": library} | ({"KEEP_VNNI": "1"} if keeps_vnni else {})
        return subprocess.run([sys.executable, *sys.argv], env=environment).returncode


if __name__ == "__main__":
    parts = {
        part.__name__.replace("_", "-"): part
        for part in (retinaface, encoders, agreement, noise, viola_jones, commands)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--as-laptop", choices=["avx2", "vnni"])
    options = parser.parse_args()
    if options.as_laptop and "laptop.so" not in os.environ.get("LD_PRELOAD", ""):
        sys.exit(again_as_laptop(keeps_vnni=options.as_laptop == "vnni"))
    print("Figures are medians over rounds, with their range.")
    with tempfile.TemporaryDirectory() as scratch:
        study = StudyFolder.create(Path(scratch))
        build_stimuli(study)
        for name in options.only or parts:
            parts[name](study, options.rounds)
