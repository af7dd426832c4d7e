// Marian's protocol: a message of lines, then one of their translations. It has no reply for an error, so an
// error closes the connection, with its message as the reason.

#include <boost/beast/websocket/stream.hpp>
#include <utility>

#include "serve/network.h"
#include "text/unicode.h"

namespace tolka::serve {
namespace {

namespace websocket = boost::beast::websocket;

websocket::close_code close_code_of(int status) {
  if (status == kTooLarge) return websocket::close_code::too_big;
  if (status == kTooMany || status == kUnavailable) return websocket::close_code::try_again_later;
  return status >= kFailed ? websocket::close_code::internal_error : websocket::close_code::policy_error;
}

class WebSocketConnection : public Connection, public std::enable_shared_from_this<WebSocketConnection> {
 public:
  WebSocketConnection(Network& network, Socket socket, Request head)
      : Connection(network), stream_(std::move(socket)), head_(std::move(head)) {
    stream_.read_message_max(network.settings.max_body_bytes);
    stream_.auto_fragment(false);
  }

  void accept(const HttpRequest& handshake) {
    drop_after(idle_time());
    stream_.async_accept(handshake, [self = shared_from_this()](const ErrorCode& error) {
      if (error) return self->drop();
      self->is_busy_ = false;
      self->read();
      self->go_on();
    });
  }

  void drain() override {
    if (!is_busy_) go_on();
  }

 private:
  Socket& socket() override { return stream_.next_layer(); }

  // This goes on during the work, so that pings are answered and a client's leaving is seen. It pauses while
  // a whole further message waits.
  void read() {
    constexpr size_t kPieceBytes = 64 << 10;
    stream_.async_read_some(buffer_, kPieceBytes,
                            [self = shared_from_this()](const ErrorCode& error, size_t) {
                              error ? self->drop() : self->take_piece();
                            });
  }

  void take_piece() {
    if (is_closing_) return;
    if (!hold(buffer_.size() + working_bytes_, network_.settings.max_body_bytes))
      return end_with({kTooMany, "", kBodiesAreFull});
    has_message_ = stream_.is_message_done();
    if (!has_message_) return read();
    if (!is_busy_) go_on();
  }

  // When nothing is being answered.
  void go_on() {
    if (is_closing_ || !socket().is_open()) return;
    if (has_message_) return start_work();
    if (network_.is_draining) return close(websocket::close_code::going_away, "the server is stopping");
    set_deadline(idle_time(),
                 [this] { close(websocket::close_code::going_away, "the connection was idle"); });
  }

  void start_work() {
    clear_deadline();
    is_busy_ = true;
    has_message_ = false;
    working_bytes_ = buffer_.size();
    exchange_ = std::make_shared<Exchange>();
    exchange_->request = head_;
    exchange_->request.body.assign(static_cast<const char*>(buffer_.data().data()), buffer_.size());
    buffer_ = {};
    if (!network_.is_draining) read();
    network_.dispatch(exchange_, [self = shared_from_this(), started = Clock::now()](Reply reply) {
      self->exchange_ = nullptr;
      self->network_.service.count(self->head_, reply.status, seconds_since(started));
      reply.status == kOk ? self->write(std::move(reply.body)) : self->end_with(reply);
    });
  }

  void write(std::string message) {
    if (is_closing_) return;
    reply_ = std::move(message);
    drop_after(idle_time());
    stream_.async_write(boost::asio::buffer(reply_),
                        [self = shared_from_this()](const ErrorCode& error, size_t) {
                          if (error) return self->drop();
                          std::string().swap(self->reply_);
                          self->is_busy_ = false;
                          self->working_bytes_ = 0;
                          self->hold(self->buffer_.size(), self->network_.settings.max_body_bytes);
                          self->go_on();
                        });
  }

  void end_with(const Reply& refusal) { close(close_code_of(refusal.status), refusal.body); }

  void close(websocket::close_code code, const std::string& message) {
    if (std::exchange(is_closing_, true) || !socket().is_open()) return;
    if (exchange_) exchange_->is_over = true;
    constexpr size_t kMaxReasonBytes = 123;
    const std::string reason = message.substr(0, text::valid_utf8_length(message.substr(0, kMaxReasonBytes)));
    drop_after(std::chrono::seconds(2));
    stream_.async_close({code, reason.c_str()},
                        [self = shared_from_this()](const ErrorCode&) { self->drop(); });
  }

  websocket::stream<Socket, /*deflateSupported=*/false> stream_;
  Request head_;
  boost::beast::flat_buffer buffer_;
  std::string reply_;
  size_t working_bytes_ = 0;  // Of the message that is being answered.
  bool is_busy_ = true;       // With the handshake, the work or the reply.
  bool has_message_ = false;
  bool is_closing_ = false;
};

}  // namespace

void serve_websocket(Network& network, Socket socket, const HttpRequest& handshake, Request head) {
  std::make_shared<WebSocketConnection>(network, std::move(socket), std::move(head))->accept(handshake);
}

}  // namespace tolka::serve
