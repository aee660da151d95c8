"""K-mer subtraction: the canonical k-mers of one FASTA file that another lacks, with their counts.

python kmers.py sample.fasta reference.fasta -k 21 -o sample_only.npz
"""

import argparse
from pathlib import Path

import numpy as np
import warpset as ws
from readers import NOT_A_BASE, read_bases


def pack(bases: ws.Array, k: int) -> ws.Array:
    """Every window of k bases as a number, two bits a base, from windows half as long."""
    if k == 1:
        return bases.astype(np.uint64)
    half = k // 2
    short = pack(bases, half)
    words = short[:-half] << 2 * half | short[half:]
    return words[:-1] << 2 | bases[k - 1 :] if k % 2 else words


def canonical_kmers(bases: ws.Array, k: int) -> ws.Array:
    """Made on the server, so that a byte a base travels and not eight."""
    forward = pack(bases & 3, k)
    reverse = pack(~bases[::-1] & 3, k)[::-1]
    breaks = ws.concatenate([[0], ws.cumsum(bases == NOT_A_BASE)])
    return ws.minimum(forward, reverse)[breaks[k:] == breaks[:-k]]


def subtract(a_bases: ws.Array, b_bases: ws.Array, k: int) -> dict[str, ws.Array]:
    a, a_counts = ws.unique(canonical_kmers(a_bases, k), return_counts=True)
    b = ws.unique(canonical_kmers(b_bases, k))
    kmers, counts = ws.set_difference(a, b, values=(a_counts, None))
    top_counts, top_kmers = ws.sort(counts, kmers, descending=True)
    multiplicity, spectrum = ws.unique(a_counts, return_counts=True)
    return {
        "a_distinct": ws.count(a),
        "b_distinct": ws.count(b),
        "kmers": kmers,
        "counts": counts,
        "top_kmers": top_kmers[:10],
        "top_counts": top_counts[:10],
        "multiplicity": multiplicity,
        "spectrum": spectrum,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("a", type=Path)
    parser.add_argument("b", type=Path)
    parser.add_argument("-k", type=int, default=21, choices=range(1, 33), metavar="1..32")
    parser.add_argument("-o", "--output", type=Path, help="a .npz file for every result")
    parser.add_argument("--server")
    args = parser.parse_args()

    with ws.connect(args.server) as c:
        job = subtract(c.array(read_bases(args.a)), c.array(read_bases(args.b)), args.k)
        found = dict(zip(job, c.run(*job.values()), strict=True))

    print(f"{len(found['kmers'])} of {found['a_distinct'][0]} distinct {args.k}-mers are new")
    for kmer, count in zip(found["top_kmers"].tolist(), found["top_counts"], strict=True):
        print("".join("ACGT"[kmer >> 2 * i & 3] for i in reversed(range(args.k))), count)
    if args.output:
        np.savez(args.output, **found)


if __name__ == "__main__":
    try:
        main()
    except ws.Error as error:
        raise SystemExit(error) from None
