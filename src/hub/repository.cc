#include "hub/repository.h"

#include <algorithm>

#include "hub/checksum.h"
#include "hub/client.h"
#include "hub/settings.h"

namespace tolka::hub {
namespace {

using Alternatives = std::vector<std::string>;

bool has_blob(const HubCache& cache, const RemoteFile& file) {
  const Path blob = cache.blob(file.etag);
  std::error_code error;
  const auto size = static_cast<Index>(std::filesystem::file_size(blob, error));
  return !error && size == file.size.value_or(size) && matches_etag(blob, file.etag);
}

}  // namespace

// What the commit's snapshot still lacks.
struct Repository::DownloadPlan {
  std::vector<RemoteFile> downloads;
  std::vector<std::string> absent;
};

Repository::Repository(ModelName name, Progress progress)
    : name_(std::move(name)), progress_(std::move(progress)), cache_(hub_cache_folder(), name_.repository) {
  const std::string commit = cache_.commit_of(name_.revision).value_or("");
  if (!commit.empty()) witness_ = cache_.any_file(commit);
  may_fall_back_ = !witness_.empty();
  if (may_fall_back_) commit_ = commit;
}

void Repository::use(const ModelName& name, const Progress& progress,
                     const std::function<void(Repository&)>& read) {
  Repository repository(name, progress);
  const std::string label = name.repository + (name.revision == "main" ? "" : "@" + name.revision);
  const char* offline = offline_variable();
  require(offline == nullptr || repository.may_fall_back_,
          "{} is not in the cache at {}, and {} forbids downloading it; unset that, or check the path if you "
          "meant a local folder",
          label, hub_cache_folder().string(), offline == nullptr ? "" : offline);
  std::string fault;
  try {
    try {
      return read(repository);
    } catch (const OptionError&) {
      throw;
    } catch (const Error& error) {
      if (!repository.has_fallen_back_) throw;
      if (offline != nullptr) fail("{} ({} forbids downloading what the cache lacks)", error.what(), offline);
      fault = fmt::format(". The cached files are not enough: {}", error.what());
    }
    repository.may_fall_back_ = repository.has_fallen_back_ = false;
    try {
      return read(repository);
    } catch (const NoSuchRevision&) {
      // The repository's history was rewritten, and the cached commit can never be completed.
      if (is_commit_hash(name.revision)) throw;
      repository.commit_.clear();
      repository.witness_.clear();
    }
    read(repository);
  } catch (const NetworkError& error) {
    fail("cannot download {}: {}{}", label, error.what(), fault);
  }
}

Path Repository::fetch(const WantedFiles& wanted, const std::function<void()>& before_download) {
  for (const Alternatives& files : wanted) {
    for (const std::string& file : files)
      require(is_plain_path(file), "'{}' is not a plain file name", printable(file));
  }
  if (!commit_.empty() && is_settled(wanted)) return cache_.snapshot(commit_);
  has_fallen_back_ = has_fallen_back_ || offline_variable() != nullptr;
  if (has_fallen_back_) return cache_.snapshot(commit_);
  const bool is_new = commit_.empty();
  DownloadPlan plan;
  try {
    if (is_new) find_commit(wanted);
    plan = make_plan(wanted);
  } catch (const NetworkError&) {
    if (!may_fall_back_) throw;
    has_fallen_back_ = true;
    return cache_.snapshot(commit_);
  }
  if (before_download && !plan.downloads.empty()) before_download();
  for (const RemoteFile& file : plan.downloads) {
    try {
      download_blob(file);
    } catch (const NetworkError& error) {
      fail<NetworkError>("at {}, {}. The next run continues from what has arrived", file.name, error.what());
    }
  }
  // The snapshot changes only once every blob is whole, so an interruption leaves nothing that looks like a
  // model.
  for (const RemoteFile& file : plan.downloads) cache_.add_file(commit_, file.name, file.etag);
  for (const std::string& file : plan.absent) cache_.record_absent(commit_, file);
  if (is_new) cache_.set_commit(name_.revision, commit_);
  return cache_.snapshot(commit_);
}

std::string Repository::start_of(const std::string& file, size_t size) {
  return client().start_of(commit_, file, size);
}

std::vector<std::string> Repository::cached_files() const {
  return commit_.empty() ? std::vector<std::string>() : cache_.files(commit_);
}

std::vector<std::string> Repository::list_files() {
  if (offline_variable() != nullptr) return cached_files();
  return client().list_files(commit_.empty() ? name_.revision : commit_);
}

HubClient& Repository::client() {
  if (!client_) client_ = std::make_unique<HubClient>(name_.repository, progress_);
  return *client_;
}

// Whether the cache alone can tell which file of each entry the commit has, and holds that file.
bool Repository::is_settled(const WantedFiles& wanted) const {
  return std::all_of(wanted.begin(), wanted.end(), [&](const Alternatives& files) {
    const auto best = std::find_if(files.begin(), files.end(), [&](const std::string& file) {
      return cache_.has_file(commit_, file) || !cache_.known_absent(commit_, file);
    });
    return best == files.end() || cache_.has_file(commit_, *best);
  });
}

// From the first answer about the revision that names its commit.
void Repository::find_commit(const WantedFiles& wanted) {
  for (const Alternatives& files : wanted) {
    for (const std::string& file : files) {
      const RemoteFile remote = client().look_up(name_.revision, file, /*patient=*/true);
      if (remote.commit.empty()) continue;
      commit_ = remote.commit;
      if (remote.exists) witness_ = file;
      return;
    }
  }
  client().fail_with({404, {}});
}

Repository::DownloadPlan Repository::make_plan(const WantedFiles& wanted) {
  const auto look_up = [&](const std::string& file) {
    RemoteFile remote = client().look_up(commit_, file, /*patient=*/!may_fall_back_);
    is_commit_served_ = is_commit_served_ || !remote.commit.empty();
    return remote;
  };
  DownloadPlan plan;
  for (const Alternatives& files : wanted) {
    for (const std::string& file : files) {
      const auto is_same = [&](const RemoteFile& planned) { return planned.name == file; };
      if (cache_.has_file(commit_, file) ||
          std::any_of(plan.downloads.begin(), plan.downloads.end(), is_same))
        break;
      if (cache_.known_absent(commit_, file) || std::count(plan.absent.begin(), plan.absent.end(), file) > 0)
        continue;
      if (RemoteFile remote = look_up(file); remote.exists) {
        plan.downloads.push_back(std::move(remote));
        break;
      }
      plan.absent.push_back(file);
    }
  }
  // A mirror that cannot answer for a commit calls everything absent, which must not be remembered.
  if (!plan.absent.empty() && !is_commit_served_ && !witness_.empty()) {
    require<NoSuchRevision>(look_up(witness_).exists,
                            "the server has {} at {} but not in its commit {}; check HF_ENDPOINT", witness_,
                            name_.revision, commit_);
  }
  return plan;
}

void Repository::download_blob(const RemoteFile& file) {
  if (has_blob(cache_, file)) return;
  const Descriptor lock = cache_.lock_blob(file.etag);
  // Only a checksum can show that what an earlier run left is the start of the file.
  for (const bool resumes : {is_checksum(file.etag), false}) {
    if (has_blob(cache_, file)) return;  // Another process has fetched it.
    PartialBlob blob(cache_.blob(file.etag), resumes);
    client().fetch(file, blob);
    if (blob.commit()) return;
  }
  require(has_blob(cache_, file),
          "{} of {} arrived twice with bytes that do not match its checksum, {}; check HF_ENDPOINT and any "
          "proxy",
          file.name, name_.repository, file.etag);
}

}  // namespace tolka::hub
