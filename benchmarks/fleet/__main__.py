from benchmarks.fleet import many, three
from benchmarks.markdown import DOCS, regenerate

regenerate(DOCS / "fleet.md", {"three": three.delays, "new-node": many.new_node, "hundred": many.hundred})
