import psutil
import pytest

from jupyter_planner.memory import available_memory, memory_limit

V1 = {
    "proc/self/cgroup": "5:cpu:/other\n4:memory:/docker/abc",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": "1000",
    "sys/fs/cgroup/memory/memory.usage_in_bytes": "900",
    "sys/fs/cgroup/memory/memory.stat": "rss 600\ntotal_inactive_file 300",
}
V2 = {
    "proc/self/cgroup": "0::/pod/kernel",
    "sys/fs/cgroup/pod/kernel/memory.max": "max",
    "sys/fs/cgroup/pod/kernel/memory.current": "10",
    "sys/fs/cgroup/pod/memory.max": "1000",
    "sys/fs/cgroup/pod/memory.current": "900",
    "sys/fs/cgroup/pod/memory.stat": "inactive_file 200\nactive_file 100",
}


@pytest.mark.parametrize("files", [V1, V2])
def test_a_containers_limit_binds_and_its_file_cache_counts_as_free(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert (memory_limit(tmp_path), available_memory(tmp_path)) == (1000, 400)


def test_without_cgroups_the_limit_is_the_machines(tmp_path):
    assert memory_limit(tmp_path) == psutil.virtual_memory().total
