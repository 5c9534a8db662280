"""Run by path: DOT in, positions out. A process of its own can be stopped, and may crash."""

import resource
import sys

MAX_BYTES = 1 << 30
MAX_CPU_SECONDS = 60  # In case the server that would stop it has died.

if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_CPU_SECONDS, MAX_CPU_SECONDS))
    import pygraphviz

    graph = pygraphviz.AGraph(string=sys.stdin.read())
    sys.stdout.buffer.write(graph.draw(format="json0", prog="dot"))
