/* The sending end of TCP flows: a thread that accepts, and one for each connection. */
#include <endian.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <unistd.h>

#include "cli/memory.h"
#include "discover/flow.h"
#include "weft/base/minmax.h"

enum { KEY_SECONDS = 5 };

struct weft_flow_server {
    pthread_t thread;
    int count;
    uint64_t *keys;
    struct pollfd polls[]; /* a listener for each endpoint, and then the signal to stop */
};

typedef struct client {
    int fd;
    uint64_t key;
} client_t;

static bool receive_word(int fd, uint64_t *word)
{
    const bool whole = recv(fd, word, sizeof *word, MSG_WAITALL) == sizeof *word;
    *word = be64toh(*word);
    return whole;
}

static bool send_filler(int fd, uint64_t bytes)
{
    static char filler[WEFT_FLOW_CHUNK];
    while (bytes > 0) {
        const ssize_t sent = send(fd, filler, weft_min(bytes, sizeof filler), MSG_NOSIGNAL);
        if (sent <= 0) {
            return false;
        }
        bytes -= (uint64_t) sent;
    }
    return true;
}

static void set_receive_timeout(int fd, time_t seconds)
{
    const struct timeval limit = {.tv_sec = seconds};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
}

static void *serve_client(void *argument)
{
    client_t *client = argument;
    uint64_t word = 0;
    set_receive_timeout(client->fd, KEY_SECONDS);
    if (receive_word(client->fd, &word) && word == client->key) {
        set_receive_timeout(client->fd, 0);
        word = 1; /* the answer to the key */
        while (send_filler(client->fd, word) && receive_word(client->fd, &word)) {
        }
    }
    close(client->fd);
    free(client);
    return NULL;
}

static void accept_client(int listener, uint64_t key)
{
    const int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0) {
        return;
    }
    client_t *client = weft_tool_need(malloc(sizeof *client));
    *client = (client_t){fd, key};
    pthread_t thread;
    if (pthread_create(&thread, NULL, serve_client, client) == 0) {
        pthread_detach(thread);
        return;
    }
    free(client);
    close(fd);
}

static void *accept_loop(void *argument)
{
    weft_flow_server_t *server = argument;
    while (server->polls[server->count].revents == 0) {
        const bool ready = poll(server->polls, (nfds_t) server->count + 1, -1) > 0;
        for (int i = 0; ready && i < server->count; i++) {
            if (server->polls[i].revents != 0) {
                accept_client(server->polls[i].fd, server->keys[i]);
            }
        }
    }
    return NULL;
}

static int listen_on(weft_tool_endpoint_t *endpoint)
{
    weft_socket_address_t here = {.v6 = {0}};
    socklen_t length = sizeof here;
    uint64_t *key = &endpoint->tcp.key;
    const int fd = weft_tool_flow_socket(&endpoint->interface);
    endpoint->is_open = fd >= 0 && getrandom(key, sizeof *key, 0) == sizeof *key &&
                        listen(fd, SOMAXCONN) == 0 && getsockname(fd, &here.any, &length) == 0;
    endpoint->tcp.port = ntohs(here.v4.sin_port);
    if (!endpoint->is_open && fd >= 0) {
        close(fd);
    }
    return endpoint->is_open ? fd : -1;
}

static void close_sockets(weft_flow_server_t *server)
{
    for (int i = 0; i <= server->count; i++) {
        if (server->polls[i].fd >= 0) {
            close(server->polls[i].fd);
        }
    }
}

weft_flow_server_t *weft_tool_flow_server_start(weft_tool_endpoint_t *endpoints, int count)
{
    weft_flow_server_t *server =
        weft_tool_alloc(1, sizeof *server + ((size_t) count + 1) * sizeof *server->polls);
    server->keys = weft_tool_alloc(count, sizeof *server->keys);
    for (; server->count < count; server->count++) {
        weft_tool_endpoint_t *endpoint = &endpoints[server->count];
        const int fd = weft_tool_endpoint_is_rdma(endpoint) ? -1 : listen_on(endpoint);
        server->polls[server->count] = (struct pollfd){fd, POLLIN, 0};
        server->keys[server->count] = endpoint->tcp.key;
    }
    server->polls[server->count] = (struct pollfd){eventfd(0, EFD_CLOEXEC), POLLIN, 0};
    if (server->polls[count].fd < 0 ||
        pthread_create(&server->thread, NULL, accept_loop, server) != 0) {
        close_sockets(server);
        return NULL;
    }
    return server;
}

void weft_tool_flow_server_stop(weft_flow_server_t *server)
{
    if (server != NULL) {
        eventfd_write(server->polls[server->count].fd, 1);
        pthread_join(server->thread, NULL);
        close_sockets(server);
    }
}
