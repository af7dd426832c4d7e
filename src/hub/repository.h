#pragma once

#include <memory>
#include <vector>

#include "hub/cache.h"
#include "hub/names.h"
#include "hub/progress.h"

namespace tolka::hub {

class HubClient;
struct RemoteFile;

// Each entry lists file names, best first: the first that the repository has is fetched, and it is no error
// to have none. A name may start with a folder.
using WantedFiles = std::vector<std::vector<std::string>>;

// One commit of a model, in the Hugging Face cache. It is the one that the cache has for the revision, if it
// has any. docs/downloads.md says when the hub is asked.
class Repository {
 public:
  // Calls `read`, which fetches files and reads them. If the hub does not answer, what is cached has to do;
  // and if `read` fails on that, it is called once more, with patience for the hub.
  static void use(const ModelName& name, const Progress& progress,
                  const std::function<void(Repository&)>& read);

  // Downloads what the cache lacks, and returns the commit's folder. `before_download` may be empty; it is
  // called if there is anything to download, and may throw.
  Path fetch(const WantedFiles& wanted, const std::function<void()>& before_download = {});
  // For `before_download`: at most `size` bytes from the start of one of the files.
  std::string start_of(const std::string& file, size_t size);
  // The names of the files that the cache has, and of all that the hub has.
  std::vector<std::string> cached_files() const;
  std::vector<std::string> list_files();

 private:
  struct DownloadPlan;

  Repository(ModelName name, Progress progress);

  HubClient& client();
  bool is_settled(const WantedFiles& wanted) const;
  void find_commit(const WantedFiles& wanted);
  DownloadPlan make_plan(const WantedFiles& wanted);
  void download_blob(const RemoteFile& file);

  ModelName name_;
  Progress progress_;
  HubCache cache_;
  std::unique_ptr<HubClient> client_;
  std::string commit_;   // Empty until it is known.
  std::string witness_;  // A file that the commit has, if any is known.
  bool is_commit_served_ = false;
  bool may_fall_back_ = false;
  bool has_fallen_back_ = false;
};

}  // namespace tolka::hub
