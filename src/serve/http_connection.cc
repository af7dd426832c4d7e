// Reads a request's head, has it screened, reads its body, and writes what a worker answers; then again.

#include <sys/socket.h>

#include <boost/asio/post.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/websocket/rfc6455.hpp>
#include <utility>

#include "core/ascii.h"
#include "serve/network.h"

namespace tolka::serve {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;

constexpr uint32_t kMaxHeadBytes = 32 << 10;
// A body has the idle time, and a second for each so many bytes that have come.
constexpr size_t kSlowestBytesPerSecond = 8 << 10;
constexpr auto kBriefly = std::chrono::seconds(2);
// Of a stream that the client does not read.
constexpr size_t kMaxUnsentBytes = 16 << 20;

template <typename View>
std::string string_of(View view) {
  return {view.data(), view.size()};
}

Request head_of(const HttpRequest& message) {
  Request head;
  head.method =
      boost::beast::websocket::is_upgrade(message) ? kWebSocket : string_of(message.method_string());
  const std::string target = string_of(message.target());
  const size_t mark = target.find('?');
  head.path = target.substr(0, mark);
  if (mark != std::string::npos) head.query = target.substr(mark + 1);
  for (const auto& field : message) {
    std::string& value = head.headers[lower_case(string_of(field.name_string()))];
    value += (value.empty() ? "" : ", ") + string_of(field.value());
  }
  return head;
}

class HttpConnection : public Connection, public std::enable_shared_from_this<HttpConnection> {
 public:
  HttpConnection(Network& network, Socket socket, bool is_surplus)
      : Connection(network), socket_(std::move(socket)), is_surplus_(is_surplus) {
    ErrorCode ignored;
    socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
  }

  void read_head() {
    hold(0, 0);
    head_ = {};
    is_idle_ = true;
    has_answered_ = is_streaming_ = false;
    parser_.emplace();
    parser_->header_limit(kMaxHeadBytes);
    parser_->body_limit(UINT64_MAX);  // The limit is the route's, and is checked below.
    drop_after(is_surplus_ ? kBriefly : idle_time());
    http::async_read_header(
        socket_, buffer_, *parser_,
        [self = shared_from_this()](const ErrorCode& error, size_t) { self->take_head(error); });
  }

  void drain() override {
    ErrorCode ignored;
    if (!is_idle_) return;
    if (parser_->got_some() || socket_.available(ignored) > 0) return drop_after(kBriefly);
    drop();
  }

 private:
  Socket& socket() override { return socket_; }

  static bool is_malformed(const ErrorCode& error) {
    return error.category() == http::make_error_code(http::error::bad_target).category() &&
           error != http::error::end_of_stream && error != http::error::partial_message;
  }

  void take_head(const ErrorCode& error) {
    is_idle_ = false;
    started_ = Clock::now();
    head_ = head_of(parser_->get());
    if (error == http::error::header_limit)
      return refuse_request(kHeadTooLarge, fmt::format("the headers may have {} bytes", kMaxHeadBytes));
    if (error) return fail_reading(error);
    if (is_surplus_) return refuse_request(kTooMany, "the server has its limit of connections; try again");
    if (std::optional<Reply> reply = network_.service.screen(head_, network_.load())) return answer(*reply);
    if (head_.method == kWebSocket)
      return serve_websocket(network_, std::move(socket_), parser_->get(), head_);
    limit_ = network_.service.max_body_bytes(head_);
    if (!check_size(parser_->content_length().value_or(0))) return;
    if (std::optional<Reply> reply = network_.check_room(head_)) return answer(*reply);
    if (!parser_->is_done() && lower_case(head_.header("expect")) == "100-continue")
      send("HTTP/1.1 100 Continue\r\n\r\n");
    read_body();
  }

  bool check_size(uint64_t bytes) {
    if (bytes <= static_cast<uint64_t>(limit_)) return true;
    refuse_request(kTooLarge, fmt::format("the body may have {} bytes", limit_));
    return false;
  }

  void fail_reading(const ErrorCode& error) {
    if (!is_malformed(error) && error != http::error::buffer_overflow) return drop();
    refuse_request(kBadRequest, "this is not HTTP: " + error.message());
  }

  void read_body() {
    const size_t received = parser_->get().body().size();
    if (!check_size(received)) return;
    if (!hold(received, limit_)) return refuse_request(kTooMany, kBodiesAreFull);
    if (parser_->is_done()) return start_work();
    const Clock::duration allowed =
        started_ + idle_time() + std::chrono::seconds(received / kSlowestBytesPerSecond) - Clock::now();
    set_deadline(std::min(allowed, idle_time()), [this] {
      ErrorCode ignored;
      socket_.cancel(ignored);
      refuse_request(kTimedOut, "the body came too slowly");
    });
    if (received > 0) buffer_.reserve(buffer_.max_size());  // Or it would be read in small pieces.
    http::async_read_some(socket_, buffer_, *parser_,
                          [self = shared_from_this()](const ErrorCode& error, size_t) {
                            if (!self->has_answered_) error ? self->fail_reading(error) : self->read_body();
                          });
  }

  void start_work() {
    if (sending_.empty()) clear_deadline();
    exchange_ = std::make_shared<Exchange>();
    exchange_->request = head_;
    exchange_->request.body = std::move(parser_->get().body());
    exchange_->stream = [weak = weak_from_this(), &context = network_.context,
                         owner = std::weak_ptr(exchange_)](std::string bytes) {
      asio::post(context, [weak, owner, bytes = std::move(bytes)] {
        const auto self = weak.lock();
        if (self && self->exchange_ && self->exchange_ == owner.lock()) self->stream(bytes);
      });
    };
    watch();
    network_.dispatch(exchange_, [self = shared_from_this()](const Reply& reply) {
      self->exchange_ = nullptr;
      self->answer(reply);
    });
  }

  // Notices a client that leaves while its answer is made. The wait may outlast the request.
  void watch() {
    socket_.async_wait(Socket::wait_read, [weak = weak_from_this()](const ErrorCode& error) {
      const auto self = weak.lock();
      if (error || !self || !self->exchange_) return;
      char byte = 0;
      const ssize_t count = recv(self->socket_.native_handle(), &byte, 1, MSG_PEEK | MSG_DONTWAIT);
      if (count < 0 && errno == EAGAIN) return self->watch();
      if (count <= 0) self->drop();
    });
  }

  bool is_chunked() const { return parser_->get().version() >= 11; }

  // With no length, the body is a stream.
  std::string head_text(const Reply& reply, std::optional<size_t> length) {
    keeps_open_ = parser_->is_done() && parser_->keep_alive() && !network_.is_draining && !is_surplus_ &&
                  (length || is_chunked());
    std::string text = fmt::format("HTTP/1.1 {} {}\r\nConnection: {}\r\n", reply.status,
                                   string_of(http::obsolete_reason(http::int_to_status(reply.status))),
                                   keeps_open_ ? "keep-alive" : "close");
    if (!reply.type.empty()) text += "Content-Type: " + reply.type + "\r\n";
    if (length && reply.status != kNoContent) text += fmt::format("Content-Length: {}\r\n", *length);
    if (!length && is_chunked()) text += "Transfer-Encoding: chunked\r\n";
    for (const Headers& headers : {reply.headers, network_.service.common_headers(head_)}) {
      for (const auto& [name, value] : headers) text += fmt::format("{}: {}\r\n", name, value);
    }
    return text + "\r\n";
  }

  void stream(const std::string& bytes) {
    if (!std::exchange(is_streaming_, true))
      send(head_text({kOk, "text/event-stream; charset=utf-8", ""}, std::nullopt));
    if (unsent_.size() > kMaxUnsentBytes) return drop();
    send(is_chunked() ? fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes) : bytes);
  }

  void refuse_request(int status, const std::string& message) {
    answer(Service::refusal(head_, status, message));
  }

  void answer(const Reply& reply) {
    network_.service.count(head_, reply.status, seconds_since(started_));
    has_answered_ = true;
    if (is_streaming_) return send(is_chunked() ? "0\r\n\r\n" : "");
    const std::string head = head_text(reply, reply.body.size());
    send(head_.method == "HEAD" ? head : head + reply.body);
  }

  void send(const std::string& bytes) {
    if (!socket_.is_open()) return;
    unsent_ += bytes;
    if (sending_.empty()) write();
  }

  void write() {
    if (sent_ == sending_.size()) {
      std::string().swap(sending_);
      sending_.swap(unsent_);
      sent_ = 0;
    }
    if (sending_.empty()) {
      if (has_answered_) return keeps_open_ && !network_.is_draining ? read_head() : linger();
      if (exchange_) clear_deadline();
      return;
    }
    if (has_answered_ || exchange_) drop_after(idle_time());
    socket_.async_write_some(asio::buffer(sending_) + sent_,
                             [self = shared_from_this()](const ErrorCode& error, size_t bytes) {
                               self->sent_ += bytes;
                               error ? self->drop() : self->write();
                             });
  }

  // Closing with bytes unread would reset the connection, and the client might never see its answer.
  void linger() {
    hold(0, 0);
    std::string().swap(parser_->get().body());
    ErrorCode ignored;
    socket_.shutdown(Socket::shutdown_send, ignored);
    drop_after(kBriefly);
    discard();
  }

  void discard() {
    buffer_.clear();
    socket_.async_read_some(buffer_.prepare(buffer_.max_size()),
                            [self = shared_from_this()](const ErrorCode& error, size_t) {
                              if (!error) self->discard();
                            });
  }

  Socket socket_;
  const bool is_surplus_;
  boost::beast::flat_buffer buffer_{size_t{2} * kMaxHeadBytes};
  std::optional<http::request_parser<http::string_body>> parser_;
  Request head_;
  Index limit_ = 0;
  Clock::time_point started_;
  bool is_idle_ = true;  // Between requests.
  bool is_streaming_ = false;
  bool has_answered_ = false;  // All of the answer is sent, or waits to be.
  bool keeps_open_ = false;
  std::string sending_;
  size_t sent_ = 0;
  std::string unsent_;
};

}  // namespace

void serve_http(Network& network, Socket socket, bool is_surplus) {
  std::make_shared<HttpConnection>(network, std::move(socket), is_surplus)->read_head();
}

}  // namespace tolka::serve
