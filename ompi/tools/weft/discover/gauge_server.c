/* The end of a gauge that sends: a thread that accepts, and one for each connection. */
#include <endian.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <unistd.h>

#include "discover/gauge_socket.h"
#include "weft/base/minmax.h"

enum { KEY_SECONDS = 5 };

struct weft_gauge_server {
    pthread_t thread;
    int count;
    uint64_t *keys;
    struct pollfd polls[]; /* a listener for each outlet, and then the signal to stop */
};

typedef struct guest {
    int fd;
    uint64_t key;
} guest_t;

static bool receive_word(int fd, uint64_t *word)
{
    const bool whole = recv(fd, word, sizeof *word, MSG_WAITALL) == sizeof *word;
    *word = be64toh(*word);
    return whole;
}

static bool send_filler(int fd, uint64_t bytes)
{
    static char filler[WEFT_GAUGE_CHUNK];
    while (bytes > 0) {
        const ssize_t sent = send(fd, filler, weft_min(bytes, sizeof filler), MSG_NOSIGNAL);
        if (sent <= 0) {
            return false;
        }
        bytes -= (uint64_t) sent;
    }
    return true;
}

static void set_patience(int fd, time_t seconds)
{
    const struct timeval limit = {.tv_sec = seconds};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
}

static void *attend(void *argument)
{
    guest_t *guest = argument;
    uint64_t word = 0;
    set_patience(guest->fd, KEY_SECONDS);
    if (receive_word(guest->fd, &word) && word == guest->key) {
        set_patience(guest->fd, 0);
        word = 1; /* the answer to the key */
        while (send_filler(guest->fd, word) && receive_word(guest->fd, &word)) {
        }
    }
    close(guest->fd);
    free(guest);
    return NULL;
}

static void admit(int listener, uint64_t key)
{
    const int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0) {
        return;
    }
    guest_t *guest = malloc(sizeof *guest);
    pthread_t thread;
    if (guest != NULL) {
        *guest = (guest_t){fd, key};
    }
    if (guest != NULL && pthread_create(&thread, NULL, attend, guest) == 0) {
        pthread_detach(thread);
        return;
    }
    free(guest);
    close(fd);
}

static void *keep_admitting(void *argument)
{
    weft_gauge_server_t *server = argument;
    while (server->polls[server->count].revents == 0) {
        const bool ready = poll(server->polls, (nfds_t) server->count + 1, -1) > 0;
        for (int i = 0; ready && i < server->count; i++) {
            if (server->polls[i].revents != 0) {
                admit(server->polls[i].fd, server->keys[i]);
            }
        }
    }
    return NULL;
}

static int listen_on(weft_outlet_t *outlet)
{
    weft_socket_address_t here = {.v6 = {0}};
    socklen_t length = sizeof here;
    const int fd = weft_gauge_socket(&outlet->interface);
    const bool listening = fd >= 0 &&
                           getrandom(&outlet->key, sizeof outlet->key, 0) == sizeof outlet->key &&
                           listen(fd, SOMAXCONN) == 0 && getsockname(fd, &here.any, &length) == 0;
    outlet->tcp_port = listening ? ntohs(here.v4.sin_port) : 0;
    if (!listening && fd >= 0) {
        close(fd);
    }
    return listening ? fd : -1;
}

static void release(weft_gauge_server_t *server)
{
    for (int i = 0; i <= server->count; i++) {
        if (server->polls[i].fd >= 0) {
            close(server->polls[i].fd);
        }
    }
    free(server->keys);
    free(server);
}

weft_gauge_server_t *weft_gauge_serve(weft_outlet_t *outlets, int count)
{
    weft_gauge_server_t *server =
        calloc(1, sizeof *server + ((size_t) count + 1) * sizeof *server->polls);
    if (server == NULL) {
        return NULL;
    }
    server->keys = calloc((size_t) count + 1, sizeof *server->keys);
    for (; server->keys != NULL && server->count < count; server->count++) {
        server->polls[server->count] =
            (struct pollfd){listen_on(&outlets[server->count]), POLLIN, 0};
        server->keys[server->count] = outlets[server->count].key;
    }
    server->polls[server->count] = (struct pollfd){eventfd(0, EFD_CLOEXEC), POLLIN, 0};
    if (server->keys == NULL || server->polls[count].fd < 0 ||
        pthread_create(&server->thread, NULL, keep_admitting, server) != 0) {
        release(server);
        return NULL;
    }
    return server;
}

void weft_gauge_stop(weft_gauge_server_t *server)
{
    if (server != NULL) {
        eventfd_write(server->polls[server->count].fd, 1);
        pthread_join(server->thread, NULL);
        release(server);
    }
}
