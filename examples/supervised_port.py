"""A pool whose worker owns a process, so that a job that spins can be killed."""

from loom_supervisors import Pool, Port, Supervisor, Worker


def serve(channel):
    while True:
        number = channel.receive()
        while number < 0:
            pass
        channel.send(number * number)


class Squarer(Worker):
    def on_start(self):
        self.port = Port("supervised_port:serve")
        self.own(self.port.close)

    def work(self, payload):
        self.port.send(payload)
        return self.port.receive()


if __name__ == "__main__":
    pool = Pool(Squarer, size=1)
    with Supervisor([pool.child_spec("squares")]):
        spinning = pool.submit(-1)
        try:
            spinning.result(timeout=0.2)
        except TimeoutError:
            spinning.cancel()
        print(pool.submit(7).result(30))  # 49
