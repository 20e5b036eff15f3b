from pathlib import Path
from ...core.text import encodable
from .changes import NOISE
from .snapshots import snapshots_of
class Journal:
    def __init__(self, workspace, thread, *, copies):
        self.w, self.t, self.c = workspace, thread, copies
    def obstacle(self, writes):
        return snapshots_of(self.w).obstacle(writes) if self.c else "undo is off"
    def begin(self, call_id, *, task, step, writes, within=(), confined=False):
        self.n = writes
        return snapshots_of(self.w).begin(self.t, task, step, writes)
    def end(self, call_id):
        return sorted(str(self.w.root / n) for n, (_, a) in snapshots_of(self.w).end(self.t).items() if a and a[0] != "dir" and n == encodable(n) and (self.n or NOISE.isdisjoint(Path(n).parts))), None
