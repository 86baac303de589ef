"""A plain pykka actor as a supervised child. A restart gives it a new ref and fresh state."""

import pykka

from loom_supervisors import Address, ChildSpec, Supervisor


class Tally(pykka.ThreadingActor):
    total = 0

    def add(self, number):
        self.total += number
        return self.total


tally = Address()
with Supervisor([ChildSpec("tally", Tally, address=tally)]):
    ref = tally.wait()
    print(ref.proxy().add(2).get())  # 2
    ref.proxy().add.defer("two")
    ref.actor_stopped.wait()
    print(tally.wait().proxy().add(5).get())  # 5
