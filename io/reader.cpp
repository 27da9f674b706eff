#include "io/reader.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <typeinfo>

#include "core/error.hpp"
#include "io/library_messages.hpp"
#include "io/text.hpp"

namespace chasm::io {
namespace {

using enum Channel::Way;

constexpr std::string_view reader_flag = "--serve-reads";
constexpr double forever = -1;

using Broken = Channel::Broken;

double seconds_allowed(std::int64_t bytes) {
    const char* chosen = std::getenv("CHASM_READ_SECONDS");
    const double seconds = chosen == nullptr ? 0 : std::strtod(chosen, nullptr);
    return std::min(seconds > 0 ? seconds : 60 + static_cast<double>(bytes) / 1e6, 2e6);
}

Error not_started(const std::string& cause) {
    return Error{fmt::format(
        "no process could be started to read it ({}); raise the limits on processes and open files",
        cause)};
}

/// Both processes come from one build, so they spell a class alike.
std::string class_of(const ReadJob& job) {
    return typeid(job).name();
}

/// What the reader sends next. A text follows each.
enum class News : std::uint8_t { reading, part, failed, out_of_memory, done };

/// In the reader.
int own_socket = -1;

void send_news(News news, std::string text) {
    Channel reply(own_socket, sends, forever);
    reply.carry(news);
    reply.carry(text);
}

std::pair<News, std::string> outcome_of(ReadJob& job) try {
    job.read();
    return {News::done, ""};
} catch (const Error& error) {
    return {News::failed, error.what()};
} catch (const std::bad_alloc&) {
    return {News::out_of_memory, ""};
} catch (const std::exception& error) {
    return {News::failed, unreadable_because(error.what())};
} catch (...) {
    return {News::failed, unreadable_because("its reader gave no cause")};
}

void serve_one(const JobList& jobs) {
    Channel request(own_socket, receives, forever);
    std::string wanted;
    request.carry(wanted);
    const auto job =
        std::ranges::find(jobs, wanted, [](const auto& own) { return class_of(*own); });
    expect(job != jobs.end(), "the reader knows the job");
    (*job)->carry_request(request);
    const auto [news, text] = outcome_of(**job);
    static_cast<void>(std::fflush(stdout));
    send_news(news, text);
    if (news == News::done) {
        Channel reply(own_socket, sends, forever);
        (*job)->carry_result(reply);
    }
}

[[noreturn]] void serve_reads(int socket) {
    prctl(PR_SET_NAME, "chasm-reader");
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    try {
        own_socket = socket;
        // A library that hangs must not keep this process after its parent.
        const auto end_with_parent = [](void* /*unused*/) -> void* {
            for (pollfd ended{own_socket, 0, 0}; poll(&ended, 1, -1) <= 0;) {
            }
            _exit(0);
        };
        pthread_attr_t small;
        pthread_attr_init(&small);
        pthread_attr_setstacksize(&small, 1 << 20);
        pthread_t watcher{};
        pthread_create(&watcher, &small, end_with_parent, nullptr);
        const int buffer_bytes = 1 << 20;
        setsockopt(own_socket, SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof buffer_bytes);
        bool ready = true;
        Channel(own_socket, sends, forever).carry(ready);
        while (true) {
            serve_one(reader_host().jobs());
        }
    } catch (...) {
        _exit(1);
    }
}

/// The parent's end. The reader is told its socket's number, and prints into `printed_`.
class ReaderProcess {
public:
    ReaderProcess() {
        std::array<int, 2> ends{-1, -1};
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
        socket_ = past_standard_files(ends[0]);
        const int other = past_standard_files(ends[1]);
        const int cause = socket_ < 0 || other < 0 ? EMFILE : spawn(other);
        std::error_code deleted;
        folder_ = std::filesystem::current_path(deleted);
        close(other);
        if (cause != 0) {
            close(socket_);
            throw not_started(std::generic_category().message(cause));
        }
    }
    ~ReaderProcess() {
        if (parent_ == getpid()) {
            kill(id_, SIGKILL);
            waitpid(id_, nullptr, 0);
        }
        close(socket_);
    }
    ReaderProcess(const ReaderProcess&) = delete;
    ReaderProcess& operator=(const ReaderProcess&) = delete;

    /// An idle reader may be killed, as for lack of memory. Paths are relative to its own folder.
    /// After a fork, it belongs to the parent.
    bool usable() const {
        pollfd ended{socket_, 0, 0};
        std::error_code deleted;
        return parent_ == getpid() && poll(&ended, 1, 0) == 0 &&
               folder_ == std::filesystem::current_path(deleted);
    }

    std::string run(ReadJob& job, double seconds) {
        // Its start does not count toward a file's time.
        if (!ready_) {
            try {
                Channel(socket_, receives, seconds_allowed(0) + 60).carry(ready_);
            } catch (const Broken&) {
                throw not_started(tidy_library_message("it ended at once " + printed_.text()));
            }
        }
        printed_.clear();
        Channel request(socket_, sends, seconds);
        std::string name = class_of(job);
        request.carry(name);
        job.carry_request(request);
        Channel reply(socket_, receives, seconds);
        News news = News::reading;
        std::string text;
        file_.clear();
        while (news <= News::part) {
            reply.carry(news);
            reply.carry(text);
            file_ = news == News::reading ? text : file_;
            if (news == News::part) {
                job.take_part(reply);
            }
        }
        if (news == News::out_of_memory) {
            throw std::bad_alloc();
        }
        if (news == News::failed) {
            throw Error(text);
        }
        job.carry_result(reply);
        return tidy_library_message(printed_.text());
    }

    /// What goes before a message about the file that it last named.
    std::string place() const { return file_.empty() ? "" : in_quotes(file_) + ": "; }

    /// Once its socket has closed. That is how the kernel ends a process for lack of memory.
    bool was_killed() const {
        siginfo_t ending{};
        for (int tries = 0;
             tries < 200 && waitid(P_PID, id_, &ending, WEXITED | WNOWAIT | WNOHANG) == 0 &&
             ending.si_pid == 0;
             ++tries) {
            usleep(1000);
        }
        return ending.si_code == CLD_KILLED && ending.si_status == SIGKILL;
    }

private:
    /// Returns 0, or the cause of failure.
    int spawn(int socket) {
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, printed_.file(), STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(&actions, printed_.file(), STDERR_FILENO);
        // A copy stays open across exec, and unlike a changed flag it reaches no other child.
        const int copy = socket == 3 ? 4 : 3;
        posix_spawn_file_actions_adddup2(&actions, socket, copy);
        // Ctrl-C reaches both processes, and must not look like a crash.
        sigset_t stops;
        sigemptyset(&stops);
        sigaddset(&stops, SIGINT);
        sigaddset(&stops, SIGTERM);
        posix_spawnattr_t attributes;
        posix_spawnattr_init(&attributes);
        posix_spawnattr_setsigmask(&attributes, &stops);
        posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
        std::vector<std::string> texts{"chasm", std::string(reader_flag), std::to_string(copy)};
        const std::filesystem::path& program = reader_host().program;
        // Where the program was started through the dynamic loader, /proc/self/exe is the loader.
        if (program.empty() && getauxval(AT_BASE) == 0) {
            texts.insert(texts.begin() + 1, program_invocation_name);
        }
        std::vector<char*> words(texts.size() + 1);
        std::ranges::transform(texts, words.begin(), [](std::string& text) { return text.data(); });
        const int cause = posix_spawn(&id_, program.empty() ? "/proc/self/exe" : program.c_str(),
                                      &actions, &attributes, words.data(), environ);
        posix_spawnattr_destroy(&attributes);
        posix_spawn_file_actions_destroy(&actions);
        return cause;
    }

    Printout printed_;
    std::filesystem::path folder_;
    std::string file_;
    pid_t parent_ = getpid();
    pid_t id_ = 0;
    int socket_ = -1;
    bool ready_ = false;
};

class IdleReaders {
public:
    static IdleReaders& all() {
        static IdleReaders readers;
        return readers;
    }

    /// Starts one if there is none.
    std::unique_ptr<ReaderProcess> take() {
        for (const std::lock_guard lock(mutex_); !idle_.empty(); idle_.pop_back()) {
            if (idle_.back()->usable()) {
                std::unique_ptr<ReaderProcess> process = std::move(idle_.back());
                idle_.pop_back();
                return process;
            }
        }
        return std::make_unique<ReaderProcess>();
    }

    void put(std::unique_ptr<ReaderProcess> process) {
        const std::lock_guard lock(mutex_);
        idle_.push_back(std::move(process));
    }

    void keep(std::size_t count) {
        const std::lock_guard lock(mutex_);
        idle_.resize(std::min(idle_.size(), count));
    }

private:
    /// A child of Python's multiprocessing must not hold their sockets open.
    IdleReaders() {
        pthread_atfork([] { all().mutex_.lock(); }, [] { all().mutex_.unlock(); },
                       [] {
                           all().idle_.clear();
                           all().mutex_.unlock();
                       });
    }

    std::mutex mutex_;
    std::vector<std::unique_ptr<ReaderProcess>> idle_;
};

thread_local std::function<void()> own_check;

void await_bytes(int socket, double seconds) {
    const auto start = std::chrono::steady_clock::now();
    for (pollfd waiting{socket, POLLIN, 0};
         poll(&waiting, 1, seconds < 0 ? -1 : static_cast<int>(std::min(1000 * seconds, 100.0))) <=
         0;) {
        reader_host().check_interrupt();
        if (own_check) {
            own_check();
        }
        if (seconds >= 0 &&
            std::chrono::steady_clock::now() - start >= std::chrono::duration<double>(seconds)) {
            throw Broken{true};
        }
    }
}

}  // namespace

ReaderHost& reader_host() {
    static ReaderHost host;
    return host;
}

void Channel::carry_bytes(std::span<std::byte> bytes) {
    while (!bytes.empty()) {
        if (!sends()) {
            await_bytes(socket_, seconds_);
        }
        const ssize_t moved = sends() ? send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL)
                                      : read(socket_, bytes.data(), bytes.size());
        if (moved == 0 || (moved < 0 && errno != EINTR)) {
            throw Broken{false};
        }
        bytes = bytes.subspan(std::max<ssize_t>(moved, 0));
    }
}

void Channel::carry(std::string& text) {
    std::size_t size = text.size();
    carry(size);
    text.resize(size);
    carry_bytes(std::as_writable_bytes(std::span(text)));
}

void Channel::carry(std::filesystem::path& path) {
    std::string text = path.string();
    carry(text);
    path = text;
}

Channel send_part() {
    send_news(News::part, "");
    return {own_socket, sends, forever};
}

void now_reading(const std::string& name) {
    if (own_socket >= 0) {
        send_news(News::reading, name);
    }
}

void start_reader() try {
    IdleReaders::all().put(IdleReaders::all().take());
} catch (const Error&) {
    // The first job tries again, and can name its file.
    return;
}

void stop_spare_readers(std::size_t kept) {
    IdleReaders::all().keep(kept);
}

WhileReading::WhileReading(std::function<void()> check) {
    own_check = std::move(check);
}

WhileReading::~WhileReading() {
    own_check = nullptr;
}

std::string run_in_reader(ReadJob& job, std::int64_t bytes) {
    // It is put back only after a success: a library that gave up may have left anything behind.
    std::unique_ptr<ReaderProcess> process = IdleReaders::all().take();
    const double seconds = seconds_allowed(bytes);
    try {
        std::string printed = process->run(job, seconds);
        IdleReaders::all().put(std::move(process));
        return printed;
    } catch (const Broken& broken) {
        if (broken.timed_out) {
            throw Error(fmt::format(
                "{}reading it did not end within {:g} s; check the file and its disk, or "
                "raise CHASM_READ_SECONDS",
                process->place(), seconds));
        }
        if (process->was_killed()) {
            throw std::bad_alloc();
        }
        throw Error(process->place() + unreadable_because("its reader crashed"));
    }
}

void serve_reads_if_asked(int count, char** arguments, const std::function<JobList()>& jobs) {
    reader_host().jobs = jobs;
    if (count != 3 || arguments[1] != reader_flag) {
        return;
    }
    serve_reads(static_cast<int>(std::strtol(arguments[2], nullptr, 10)));
}

}  // namespace chasm::io
