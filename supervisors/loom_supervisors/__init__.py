"""OTP supervision on pykka: actors, supervisors, pools, and ports that die with their owner.

    class Counter(Actor):
        count = 0

        def on_call(self, message, reply):
            self.count += message
            reply.set_result(self.count)

    counter = Address()
    root = Supervisor([ChildSpec("counter", Counter, address=counter)]).start()
    counter.wait().ask(2)
    root.stop()

Names load on first use, because every port's process imports this package and needs no actors.

The library needs only pykka, and psutil on systems other than Linux.
"""

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from loom_supervisors.actor import Actor as Actor
    from loom_supervisors.actor import settle as settle
    from loom_supervisors.address import Address as Address
    from loom_supervisors.channel import Channel as Channel
    from loom_supervisors.channel import ChannelClosed as ChannelClosed
    from loom_supervisors.dynamic import DynamicSupervisor as DynamicSupervisor
    from loom_supervisors.exits import ActorDied as ActorDied
    from loom_supervisors.exits import Exit as Exit
    from loom_supervisors.exits import RestartLimit as RestartLimit
    from loom_supervisors.exits import StartError as StartError
    from loom_supervisors.exits import shortage as shortage
    from loom_supervisors.pool import Pool as Pool
    from loom_supervisors.pool import Unavailable as Unavailable
    from loom_supervisors.pool import Worker as Worker
    from loom_supervisors.port import Port as Port
    from loom_supervisors.processes import end_descendants as end_descendants
    from loom_supervisors.spawner import Spawner as Spawner
    from loom_supervisors.spec import Backoff as Backoff
    from loom_supervisors.spec import ChildSpec as ChildSpec
    from loom_supervisors.supervisor import ChildEvent as ChildEvent
    from loom_supervisors.supervisor import ChildInfo as ChildInfo
    from loom_supervisors.supervisor import Supervisor as Supervisor

_MODULES = {
    "actor": ("Actor", "settle"),
    "address": ("Address",),
    "channel": ("Channel", "ChannelClosed"),
    "dynamic": ("DynamicSupervisor",),
    "exits": ("ActorDied", "Exit", "RestartLimit", "StartError", "shortage"),
    "pool": ("Pool", "Unavailable", "Worker"),
    "port": ("Port",),
    "processes": ("end_descendants",),
    "spawner": ("Spawner",),
    "spec": ("Backoff", "ChildSpec"),
    "supervisor": ("ChildEvent", "ChildInfo", "Supervisor"),
}

if not TYPE_CHECKING:
    __all__ = sorted(name for names in _MODULES.values() for name in names)

    def __getattr__(name):
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
