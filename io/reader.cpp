#include "io/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <mutex>
#include <typeinfo>

#include "core/error.hpp"
#include "io/library_messages.hpp"
#include "io/text.hpp"
#include "system/machine.hpp"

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
std::optional<system::Link> parent_link;

void send_news(News news, std::string text) {
    Channel reply(parent_link.value(), sends, forever);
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
    Channel request(parent_link.value(), receives, forever);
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
        Channel reply(parent_link.value(), sends, forever);
        (*job)->carry_result(reply);
    }
}

[[noreturn]] void serve_reads(system::Link link) {
    try {
        parent_link = link;
        bool ready = true;
        Channel(link, sends, forever).carry(ready);
        while (true) {
            serve_one(reader_host().jobs());
        }
    } catch (...) {
        std::_Exit(1);
    }
}

std::filesystem::path working_folder() {
    std::error_code deleted;
    return std::filesystem::current_path(deleted);
}

/// The parent's end.
class ReaderProcess {
public:
    ReaderProcess() try : helper_(reader_host().program, std::string(reader_flag)) {
    } catch (const std::system_error& error) {
        throw not_started(error.code().message());
    }

    /// An idle reader may be killed, as for lack of memory. Paths are relative to its own folder.
    bool usable() const { return helper_.is_idle() && folder_ == working_folder(); }

    std::string run(ReadJob& job, double seconds) {
        // Its start does not count toward a file's time.
        if (!ready_) {
            try {
                Channel(helper_.link(), receives, seconds_allowed(0) + 60).carry(ready_);
            } catch (const Broken&) {
                throw not_started(tidy_library_message("it ended at once " + printed()));
            }
        }
        helper_.printed().clear();
        Channel request(helper_.link(), sends, seconds);
        std::string name = class_of(job);
        request.carry(name);
        job.carry_request(request);
        Channel reply(helper_.link(), receives, seconds);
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
        return tidy_library_message(printed());
    }

    /// What goes before a message about the file that it last named.
    std::string place() const { return file_.empty() ? "" : in_quotes(file_) + ": "; }

    bool was_killed() const { return helper_.was_killed(); }

private:
    /// Libraries can print without end.
    std::string printed() const { return helper_.printed().text(2000); }

    system::Helper helper_;
    std::filesystem::path folder_ = working_folder();
    std::string file_;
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
        system::around_forks([] { all().mutex_.lock(); }, [] { all().mutex_.unlock(); },
                             [] {
                                 all().idle_.clear();
                                 all().mutex_.unlock();
                             });
    }

    std::mutex mutex_;
    std::vector<std::unique_ptr<ReaderProcess>> idle_;
};

thread_local const std::function<void()>* own_check = nullptr;

}  // namespace

ReaderHost& reader_host() {
    static ReaderHost host;
    return host;
}

void Channel::carry_bytes(std::span<std::byte> bytes) {
    const int at_most = seconds_ < 0 ? -1 : static_cast<int>(std::min(1000 * seconds_, 100.0));
    for (auto heard = std::chrono::steady_clock::now(); !bytes.empty();) {
        const std::optional<std::size_t> moved =
            sends() ? link_.send(bytes) : link_.receive(bytes, at_most);
        if (!moved) {
            throw Broken{false};
        }
        bytes = bytes.subspan(*moved);
        const auto now = std::chrono::steady_clock::now();
        if (*moved > 0) {
            heard = now;
            continue;
        }
        reader_host().check_interrupt();
        if (own_check != nullptr) {
            (*own_check)();
        }
        if (seconds_ >= 0 && now - heard >= std::chrono::duration<double>(seconds_)) {
            throw Broken{true};
        }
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
    return {parent_link.value(), sends, forever};
}

void now_reading(const std::string& name) {
    if (parent_link) {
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

WhileReading::WhileReading(std::function<void()> check) : check_(std::move(check)) {
    own_check = &check_;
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
    serve_reads(system::serve_parent(arguments[2]));
}

}  // namespace chasm::io
