#include "pipeline/workers.hpp"

#include <malloc.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <fstream>
#include <numeric>
#include <utility>

#include "core/box.hpp"
#include "core/error.hpp"
#include "core/parallel.hpp"
#include "io/library_messages.hpp"
#include "io/reader.hpp"
#include "pipeline/console.hpp"

namespace chasm::pipeline {
namespace {

enum class Progressed : std::uint8_t { begun, done, needs_memory, failed };

struct WorkerNews {
    Progressed state = Progressed::begun;
    std::size_t index = 0;
    std::string said = {};
    std::string bytes = {};

    void carry(int socket, io::Channel::Way way) {
        io::Channel channel(socket, way, -1);
        channel.carry(state);
        channel.carry(index);
        channel.carry(said);
        channel.carry(bytes);
    }
};

/// What RLIMIT_DATA counts; 0 if it is unknown.
std::int64_t data_bytes() {
    std::ifstream status("/proc/self/status");
    std::string word;
    while (status >> word && word != "VmData:") {
    }
    std::int64_t kilobytes = 0;
    status >> kilobytes;
    return kilobytes << 10;
}

/// Allocations beyond it fail, in this process and in its reader.
void limit_further_memory(std::int64_t bytes) {
    if (rlimit limit{}; data_bytes() > 0 && getrlimit(RLIMIT_DATA, &limit) == 0) {
        limit.rlim_cur = std::min<rlim_t>(limit.rlim_cur, data_bytes() + bytes);
        setrlimit(RLIMIT_DATA, &limit);
    }
}

}  // namespace

std::size_t Workers::count_for(const Share& machine, const Demand& demand) {
    constexpr std::int64_t least_memory = 128 << 20;
    const auto count = std::min<std::size_t>(
        std::min<std::int64_t>(machine.threads, machine.memory_bytes / least_memory),
        demand.cases / demand.least_each);
    return count > 1 ? count : 0;
}

Workers::Workers(const Share& machine, const Demand& demand, Work work)
    : machine_(machine), demand_(demand), work_(std::move(work)) {
    const std::size_t workers = count_for(machine, demand);
    void* memory = workers == 0 ? MAP_FAILED
                                : mmap(nullptr, sizeof *begun_, PROT_READ | PROT_WRITE,
                                       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory != MAP_FAILED) {
        begun_ = new (memory) std::atomic<std::size_t>;
        put_off_.resize(demand.cases);
        std::iota(put_off_.begin(), put_off_.end(), 0);
        start_round(workers);
    }
}

Workers::~Workers() {
    for (const Process& process : processes_) {
        if (process.index || *begun_ < round_.size()) {
            kill(process.id, SIGTERM);
        }
        close(process.socket);
    }
    for (const Process& process : processes_) {
        waitpid(process.id, nullptr, 0);
    }
    if (begun_ != nullptr) {
        munmap(begun_, sizeof *begun_);
    }
}

void Workers::start_round(std::size_t workers) {
    round_ = std::exchange(put_off_, {});
    std::ranges::sort(round_);
    round_workers_ = workers = std::min(workers, round_.size());
    *begun_ = 0;
    if (workers > 1) {
        start_workers(workers);
    }
}

void Workers::start_workers(std::size_t count) {
    const std::size_t workers = round_workers_;
    const Share own{machine_.threads / static_cast<int>(workers),
                    machine_.memory_bytes / static_cast<std::int64_t>(workers)};
    const pid_t parent = getpid();
    end_idle_threads();
    for (; count > 0 && *begun_ < round_.size(); --count) {
        std::array<int, 2> ends{-1, -1};
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
        std::ranges::transform(ends, ends.begin(), io::past_standard_files);
        const pid_t id = std::ranges::min(ends) < 0 ? -1 : fork();
        if (id == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            close(ends[0]);
            std::ranges::for_each(processes_, close, &Process::socket);
            getppid() == parent ? serve(ends[1], own) : _exit(1);
        }
        close(ends[1]);
        if (id < 0) {
            close(ends[0]);
            return;
        }
        processes_.push_back({id, ends[0]});
    }
}

void Workers::serve(int socket, const Share& own) const {
    try {
        prctl(PR_SET_NAME, "chasm-worker");
        limit_further_memory(own.memory_bytes);
        // The next case will need what this one frees.
        mallopt(M_MMAP_THRESHOLD, 4 << 20);
        mallopt(M_TRIM_THRESHOLD, 32 << 20);
        if (demand_.reads) {
            io::fork_reader();
        }
        std::string& said = become_worker();
        if (own.threads == 1) {
            stay_on_one_thread();
        }
        std::int64_t most_kept = 0;
        for (std::size_t place = (*begun_)++; place < round_.size(); place = (*begun_)++) {
            WorkerNews news{Progressed::begun, round_[place]};
            news.carry(socket, io::Channel::Way::sends);
            try {
                news.bytes = work_(news.index, own);
                news = {Progressed::done, news.index, std::move(said), std::move(news.bytes)};
            } catch (const Interrupted&) {
                break;
            } catch (const NeedsMoreMemory&) {
                news.state = Progressed::needs_memory;
            } catch (const std::bad_alloc&) {
                news.state = Progressed::needs_memory;
            } catch (...) {
                news.state = Progressed::failed;
            }
            said.clear();
            news.carry(socket, io::Channel::Way::sends);
            // What is kept of each case cuts up the heap, which then grows. A successor starts
            // afresh.
            most_kept = most_kept == 0 ? data_bytes() + (32 << 20) : most_kept;
            if (data_bytes() > most_kept) {
                break;
            }
        }
    } catch (...) {
        // The parent does what is left.
        io::stop_reader();
        _exit(1);
    }
    io::stop_reader();
    _exit(0);
}

bool Workers::receive(Process& process) try {
    WorkerNews news;
    news.carry(process.socket, io::Channel::Way::receives);
    process.index = news.state == Progressed::begun ? std::optional(news.index) : std::nullopt;
    if (news.state == Progressed::done) {
        results_[news.index] = {std::move(news.said), std::move(news.bytes)};
    } else if (news.state == Progressed::needs_memory) {
        put_off_.push_back(news.index);
    }
    return true;
} catch (const io::Channel::Broken&) {
    return false;
}

void Workers::await_news() {
    std::vector<pollfd> sockets;
    std::ranges::transform(processes_, std::back_inserter(sockets), [](const Process& process) {
        return pollfd{process.socket, POLLIN, 0};
    });
    poll(sockets.data(), sockets.size(), 50);
    check_interrupt();
    std::size_t retired = 0;
    for (std::ptrdiff_t place = std::ssize(sockets) - 1; place >= 0; --place) {
        if (Process& process = processes_[place];
            sockets[place].revents != 0 && !receive(process)) {
            close(process.socket);
            int status = -1;
            waitpid(process.id, &status, 0);
            retired += status == 0 && !process.index ? 1 : 0;
            processes_.erase(processes_.begin() + place);
        }
    }
    if (retired > 0) {
        start_workers(retired);
    }
    if (processes_.empty()) {
        start_round(divide_up(round_workers_, 3));
    }
}

std::optional<std::string> Workers::take(std::size_t index) {
    while (!results_.contains(index) && !processes_.empty()) {
        await_news();
    }
    auto result = results_.extract(index);
    if (!result) {
        return std::nullopt;
    }
    say_lines("", result.mapped().said);
    return std::move(result.mapped().bytes);
}

void map_cases(const Share& machine, const Workers::Demand& demand,
               const std::function<std::string(std::size_t)>& work,
               const std::function<void(std::size_t, const std::string&)>& take) {
    Workers workers(machine, demand, [&](std::size_t index, const Share& /*own*/) {
        stay_on_one_thread();
        return work(index);
    });
    for (std::size_t index = 0; index < demand.cases; ++index) {
        check_interrupt();
        const std::optional<std::string> result = workers.take(index);
        take(index, result ? *result : work(index));
    }
}

}  // namespace chasm::pipeline
