"""Runs one peer in its own environment. Usage: worker.py DATA PEER BENCHMARK"""

import json
import sys
from pathlib import Path

import correction_peers
import family_peers
import feature_peers
import filter_peers
import map_peers
import study_peers
from jobs import FAMILIES

PEERS = {
    "ITK": feature_peers.itk_filter,
    "PyRadiomics": feature_peers.pyradiomics,
    "flash-radiomics": feature_peers.flash_radiomics,
    "scikit-image": feature_peers.scikit_image,
    "XPySom": map_peers.xpysom,
    "fastersom": map_peers.fastersom,
    "Somoclu": map_peers.somoclu,
    "fastcluster": map_peers.fastcluster,
    "scikit-learn": map_peers.scikit_learn,
    "HABIT": study_peers.habit,
    "SimpleITK": study_peers.simpleitk,
    "pictologics": family_peers.pictologics,
}
OF_FAMILIES = {"ITK": family_peers.itk_runs, "flash-radiomics": family_peers.flash_radiomics}
OF_KINDS = {
    "cohort": study_peers.simpleitk_cohort,
    "extractor": filter_peers.pyradiomics,
    "filtered": filter_peers.pictologics,
    "n4": correction_peers.n4,
    "rigid": correction_peers.rigid,
}

if __name__ == "__main__":
    data, peer, benchmark = sys.argv[1:]
    kind, _, size = benchmark.partition(":")
    kind = kind.split("/")[0]
    run = OF_KINDS.get(kind) or (OF_FAMILIES if kind in (*FAMILIES, "pyradiomics") else PEERS)[peer]
    print(json.dumps(run(Path(data), kind, int(size))._asdict()))
