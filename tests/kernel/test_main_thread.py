"""Work that a run's thread has the main thread do."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from jupyter_planner.kernel.main_thread import TICK, MainThread


def test_a_cell_that_blocks_right_after_a_long_job_does_not_keep_its_result_back():
    main, stopping = MainThread(), threading.Event()

    async def notebook(pool):
        main.attach()
        cell = asyncio.get_running_loop().create_future()

        def wait_for_the_run():
            gives_up = time.monotonic() + 20
            main.block_until(lambda: called.done() or time.monotonic() > gives_up)
            cell.set_result(called.done())

        async def step():
            time.sleep(3 * TICK)
            asyncio.get_running_loop().call_soon(wait_for_the_run)

        called = pool.submit(main.call, step, stopping)
        had_the_result = await cell
        await asyncio.wrap_future(called)
        return had_the_result

    with ThreadPoolExecutor(1) as pool:
        assert asyncio.run(notebook(pool))
