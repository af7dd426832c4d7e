#include "corpus/chats.h"

#include <utility>

#include "core/ascii.h"
#include "core/error.h"
#include "corpus/hashing.h"
#include "corpus/json_lines.h"
#include "corpus/ordered_workers.h"
#include "text/unicode.h"

namespace tolka::corpus {
namespace {

using nlohmann::json;
using Chat = std::vector<Message>;

// Each answer costs a rendering of all before it.
constexpr size_t kMaxMessages = 1000;

bool has(const json& object, const char* key) {
  return object.contains(key) && !object[key].empty();
}

std::string text_of(const json& content) {
  if (content.is_string()) return content;
  require(content.is_array(), "its content must be a string, or a list of parts");
  std::string joined;
  for (const json& part : content) {
    require(has(part, "text") && part["text"].is_string(), "its content has a part that is no text");
    joined += part["text"].get<std::string>();
  }
  return joined;
}

Message message_of(const json& given) {
  require(has(given, "role") && given["role"].is_string(),
          R"(it must be an object with a "role" and a "content")");
  require(!has(given, "tool_calls"), "tool calls are not supported");
  Message message;
  message.role = given["role"] == "developer" ? "system" : given["role"].get<std::string>();
  require(message.role == "system" || message.role == "user" || message.role == "assistant",
          "its role is '{}', but must be system, user or assistant", printable(message.role));
  message.content = text_of(given.value("content", json()));
  if (has(given, "reasoning_content")) message.reasoning = text_of(given["reasoning_content"]);
  const json weight = has(given, "weight") ? given["weight"] : json(1);
  const bool counts = weight == 1;
  require(counts || weight == 0, "its weight must be 0 or 1");
  message.is_learnt = message.role == "assistant" && counts && !text::is_blank(message.content);
  return message;
}

Chat chat_of(const std::string& line, const text::LineReader& reader) {
  const JsonLine object(line, reader);
  const json& messages = object.field("messages");
  if (!messages.is_array() || messages.size() > kMaxMessages)
    object.refuse("messages", "a list of up to 1,000 messages");
  require(!object.has("tools"), "{}, line {}: tools are not supported", reader.name(), reader.line_number());
  Chat chat;
  try {
    for (const json& given : messages) chat.push_back(message_of(given));
  } catch (const Error& error) {
    fail("{}, line {}, message {}: {}", reader.name(), reader.line_number(), chat.size() + 1, error.what());
  }
  if (!chat.empty()) chat.front().is_learnt = false;  // A greeting answers nothing.
  return chat;
}

}  // namespace

void TokenizedChats::add_chat(const Chat& chat, const ChatFormat& format, Share& share) const {
  Example example;
  bool has_answer = false;
  for (auto message = chat.begin(); message != chat.end(); ++message) {
    if (!message->is_learnt) continue;
    has_answer = true;
    Exchange exchange = format.exchange({chat.begin(), message + 1});
    if (exchange.tokens.size() - 1 > static_cast<size_t>(format.max_length)) {
      ++share.too_long;
      break;
    }
    if (example.target.size() > exchange.prompt_length ||
        !std::equal(example.target.begin(), example.target.end(), exchange.tokens.begin())) {
      add(std::exchange(example, {}), share);
    }
    example.weights.resize(exchange.prompt_length - 1, 0);
    example.weights.resize(exchange.tokens.size() - 1, 1);
    example.target = std::move(exchange.tokens);
  }
  if (!example.target.empty()) add(example, share);
  if (!has_answer) ++share.empty;
}

TokenizedChats::TokenizedChats(const std::string& path, const std::string& encoding, const ChatFormat& format,
                               const Path& work_folder, int threads, const Progress& progress)
    : ExampleStore(sizeof(int32_t), work_folder) {
  constexpr size_t kJobBytes = 64 << 10;
  text::LineReader reader(path, encoding);
  OrderedWorkers workers(threads);
  std::vector<std::pair<Index, Chat>> gathered;  // With their lines.
  size_t gathered_bytes = 0;
  const auto submit = [&] {
    workers.submit([this, &format, name = reader.name(), chats = std::exchange(gathered, {})] {
      Share share;
      for (const auto& [line, chat] : chats) {
        try {
          add_chat(chat, format, share);
        } catch (const Error& error) {
          fail("{}, line {}: {}", name, line, error.what());
        }
      }
      return [this, share = std::move(share)] { store(share); };
    });
    gathered_bytes = 0;
    if (progress) progress(chats_, reader.fraction_read());
  };
  Fingerprint fingerprint;
  for (std::string line; reader.next(line);) {
    if (text::is_blank(line)) continue;
    require(chats_++ > 0 || !starts_with(text::trim(line), "["),
            R"({} holds a JSON list, but each line must be an object such as {{"messages": [...]}})",
            reader.name());
    for (const Message& message : gathered.emplace_back(reader.line_number(), chat_of(line, reader)).second) {
      for (const std::string* part : {&message.role, &message.content, &message.reasoning})
        fingerprint.add(*part);
      fingerprint.add(message.is_learnt ? 1 : 0);
    }
    fingerprint.add(chats_);
    if ((gathered_bytes += line.size()) >= kJobBytes) submit();
  }
  submit();
  workers.finish();
  require(counts().examples > 0,
          "no chat in {} is usable: {} have no answer of the assistant, and in {} the first ends beyond "
          "--max-length, {}",
          reader.name(), counts().empty, counts().too_long, format.max_length);
  fingerprint_ = fingerprint.text();
  finish();
}

}  // namespace tolka::corpus
