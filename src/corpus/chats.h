#pragma once

#include "corpus/example_store.h"
#include "corpus/progress.h"

namespace tolka::corpus {

struct Message {
  std::string role;  // system, user or assistant.
  std::string content;
  std::string reasoning;
  bool is_learnt = false;
};

// A chat up to the end of its last message, which is an answer.
struct Exchange {
  std::vector<int> tokens;
  size_t prompt_length = 0;
};

struct ChatFormat {
  std::function<Exchange(const std::vector<Message>&)> exchange;  // Any thread may call it.
  int turn_end = 0;
  int max_length = 0;  // In labels.
};

// JSON Lines of messages, as examples whose labels have a weight of 1 in the answers, and of 0 elsewhere. A
// chat is one example, unless its template rewrites earlier turns. Of one that is too long, the answers that
// fit are kept.
class TokenizedChats : public ExampleStore {
 public:
  // Throws if no answer is usable.
  TokenizedChats(const std::string& path, const std::string& encoding, const ChatFormat& format,
                 const Path& work_folder, int threads, const Progress& progress = {});

  Index chats() const { return chats_; }
  const std::string& fingerprint() const { return fingerprint_; }

 private:
  void add_chat(const std::vector<Message>& chat, const ChatFormat& format, Share& share) const;

  Index chats_ = 0;
  std::string fingerprint_;
};

}  // namespace tolka::corpus
