#include "formats/hub.h"

#include <algorithm>

#include "formats/ascii.h"
#include "formats/hub_cache.h"
#include "formats/hub_client.h"
#include "formats/hub_settings.h"

namespace tolka::formats {
namespace {

using Alternatives = std::vector<std::string>;
using Wanted = std::vector<Alternatives>;
constexpr size_t kMaxNamePartBytes = 96;

// What a commit's snapshot still lacks.
struct Plan {
  std::string commit;
  std::vector<RemoteFile> downloads;
  std::vector<std::string> absent;
};

bool is_name_part(std::string_view part) {
  const auto allowed = [](char c) { return is_word_character(c) || c == '-' || c == '.'; };
  return !part.empty() && part.size() <= kMaxNamePartBytes && is_word_character(part.front()) &&
         is_word_character(part.back()) && std::all_of(part.begin(), part.end(), allowed) &&
         part.find("--") == std::string_view::npos && part.find("..") == std::string_view::npos;
}

void check_request(const std::string& name, const Wanted& wanted) {
  require(is_hub_name(name), "'{}' is not a Hugging Face model name, which has the form owner/name",
          printable(name));
  for (const Alternatives& files : wanted) {
    for (const std::string& file : files)
      require(is_name_part(file) || is_hub_name(file), "'{}' is not a plain file name", printable(file));
  }
}

// Whether the cache alone can tell which file of each entry the commit has, and holds that file.
bool is_settled(const HubCache& cache, const std::string& commit, const Wanted& wanted) {
  return std::all_of(wanted.begin(), wanted.end(), [&](const Alternatives& files) {
    const auto best = std::find_if(files.begin(), files.end(), [&](const std::string& file) {
      return !cache.known_absent(commit, file);
    });
    return best == files.end() || cache.has_file(commit, *best);
  });
}

// The commit that the cache calls main, if its snapshot has any wanted file.
std::optional<std::string> cached_commit(const HubCache& cache, const Wanted& wanted) {
  std::optional<std::string> commit = cache.main_commit();
  if (!commit) return std::nullopt;
  for (const Alternatives& files : wanted) {
    for (const std::string& file : files) {
      if (cache.has_file(*commit, file)) return commit;
    }
  }
  return std::nullopt;
}

// The first answer about the main branch that names its commit.
RemoteFile probe_main(HubClient& hub, const Wanted& wanted) {
  for (const Alternatives& files : wanted) {
    for (const std::string& file : files) {
      RemoteFile remote = hub.look_up("main", file);
      if (!remote.commit.empty()) return remote;
    }
  }
  hub.fail_with_status(404);
}

void plan_entry(HubClient& hub, const HubCache& cache, const Alternatives& files, Plan& plan) {
  for (const std::string& file : files) {
    if (cache.has_file(plan.commit, file)) return;
    if (cache.known_absent(plan.commit, file)) continue;
    const auto is_same = [&](const RemoteFile& planned) { return planned.name == file; };
    if (std::any_of(plan.downloads.begin(), plan.downloads.end(), is_same)) return;
    RemoteFile remote = hub.look_up(plan.commit, file);
    if (remote.exists) {
      plan.downloads.push_back(std::move(remote));
      return;
    }
    plan.absent.push_back(file);
  }
}

Plan make_plan(HubClient& hub, const HubCache& cache, const Wanted& wanted) {
  const RemoteFile probe = probe_main(hub, wanted);
  Plan plan;
  plan.commit = probe.commit;
  for (const Alternatives& files : wanted) plan_entry(hub, cache, files, plan);
  // A server that cannot answer for a commit calls everything absent, which must not be remembered.
  const bool denied = std::count(plan.absent.begin(), plan.absent.end(), probe.name) > 0;
  require<NetworkError>(!(probe.exists && denied),
                        "the server has {} on the main branch but not in its commit {}; check HF_ENDPOINT",
                        probe.name, plan.commit);
  return plan;
}

bool has_blob(const HubCache& cache, const RemoteFile& file) {
  std::error_code error;
  const auto size = static_cast<Index>(std::filesystem::file_size(cache.blob(file.etag), error));
  return !error && size == file.size.value_or(size);
}

void download_blob(HubClient& hub, const HubCache& cache, const RemoteFile& file,
                   const OnDownload& progress) {
  if (has_blob(cache, file)) return;
  const Descriptor lock = cache.lock_blob(file.etag);
  if (has_blob(cache, file)) return;  // The lock's last holder fetched it.
  PartialBlob blob(cache.blob(file.etag));
  hub.fetch(file, blob, [&] {
    if (progress) progress(file.name, blob.size(), file.size.value_or(0));
  });
  blob.commit();
}

// The snapshot and the ref change only once every blob is whole, so an interruption leaves nothing that
// looks like a model.
void carry_out(const Plan& plan, HubClient& hub, const HubCache& cache, const OnDownload& progress) {
  for (const RemoteFile& file : plan.downloads) {
    try {
      download_blob(hub, cache, file, progress);
    } catch (const NetworkError& error) {
      fail<NetworkError>("at {}, {}. The next run continues from what has arrived", file.name, error.what());
    }
  }
  for (const RemoteFile& file : plan.downloads) cache.add_file(plan.commit, file.name, file.etag);
  for (const std::string& file : plan.absent) cache.record_absent(plan.commit, file);
  cache.set_main_commit(plan.commit);
}

// Returns the commit to use, which is `cached` if the hub will not say what it has.
std::string update(const std::string& name, const HubCache& cache, const std::optional<std::string>& cached,
                   const Wanted& wanted, const OnDownload& progress) {
  HubClient hub(name, /*patient=*/!cached);
  Plan plan;
  try {
    plan = make_plan(hub, cache, wanted);
  } catch (const NetworkError&) {
    if (cached) return *cached;
    throw;
  }
  carry_out(plan, hub, cache, progress);
  return plan.commit;
}

}  // namespace

bool is_hub_name(std::string_view name) {
  const size_t slash = name.find('/');
  return slash != std::string_view::npos && is_name_part(name.substr(0, slash)) &&
         is_name_part(name.substr(slash + 1)) && !ends_with(name, ".git");
}

bool is_plain_file_name(std::string_view name) {
  return is_name_part(name);
}

Path download_model(const std::string& name, const Wanted& wanted, const OnDownload& progress) {
  check_request(name, wanted);
  const Path root = hub_cache_folder();
  const HubCache cache(root, name);
  const std::optional<std::string> cached = cached_commit(cache, wanted);
  if (cached && (hub_is_offline() || is_settled(cache, *cached, wanted))) return cache.snapshot(*cached);
  require(!hub_is_offline(),
          "{} is not in the cache at {}, and HF_HUB_OFFLINE forbids downloading it; unset that, or check the "
          "path if you meant a local folder",
          name, root.string());
  try {
    return cache.snapshot(update(name, cache, cached, wanted, progress));
  } catch (const NetworkError& error) {
    fail("cannot download {}: {}", name, error.what());
  }
}

}  // namespace tolka::formats
