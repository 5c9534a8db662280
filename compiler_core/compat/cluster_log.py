"""The clustering log's reader as version 0.1.0 had it."""

from pathlib import Path

from compiler_core.engines.protocol import ClusterMembers, Site
from compiler_core.engines.tf.passes.cluster_log import clustering


def read(folder: Path) -> tuple[list[ClusterMembers], list[Site], dict[str, str]]:
    """Returns the clusters, the unclustered nodes, and a map from TensorFlow's cluster names to ours."""
    found = clustering(folder)
    return found.clusters, found.outside, found.renamed
