#pragma once

#include "habitat/memory_store.hpp"
#include "pipeline/artifacts/map_file.hpp"
#include "pipeline/record.hpp"

namespace chasm::pipeline {

/// Reads and corrects the record's cases, and notes their facts in it. Both must outlive it.
habitat::CaseSource source_of(const Config& config, Record& record);

/// A config's study without a folder.
struct MemoryStudy {
    /// The config must outlive it. `room` is as for habitat::MemoryStore.
    MemoryStudy(const Config& config, std::int64_t room)
        : record(config),
          store(record.cases.size(), source_of(config, record), config.method, room) {
        store.use_model(config.model);
    }

    /// The one that it has trained, as the program would store it.
    StoredModel trained_model();

    Record record;
    habitat::MemoryStore store;
};

}  // namespace chasm::pipeline
