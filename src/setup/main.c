/* The program behind `snip52ctl setup`, which passes its options as one JSON object. */
#include <fcntl.h>
#include <signal.h>
#include <snip52/result.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/memory.h"
#include "ctl/client.h"
#include "ctl/output.h"
#include "setup/server.h"

#define DEFAULT_TIMEOUT (15 * MINUTE)

/* Returns the process id, or -1. A browser gets a session of its own, so that it outlives Ctrl-C,
 * and none of our streams, so that it neither writes in the terminal nor holds a pipe open. */
static pid_t launch(const char *const words[]) {
    posix_spawn_file_actions_t streams;
    posix_spawn_file_actions_init(&streams);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&streams, fd, "/dev/null", O_RDWR, 0);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    pid_t pid;
    int error = posix_spawnp(&pid, words[0], &streams, &attributes, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&streams);
    posix_spawnattr_destroy(&attributes);
    return error ? -1 : pid;
}

/* Each user opts in to the service, and running setup is doing so. A daemon that already answers
 * is left as the user runs it. If this fails, the page says what to do. */
static void start_service(void) {
    struct client client = {0};
    bool running = client_connect(&client, &(struct fault){0});
    client_close(&client);
    if (running)
        return;
    int status;
    pid_t pid = launch((const char *[]){"systemctl", "--user", "enable", "--now", "snip52d", NULL});
    if (pid > 0 && waitpid(pid, &status, 0) == pid && status == 0)
        say_to(stderr, PLAIN, "Started the snip52d service, which now starts whenever you log in.");
}

static void announce(const char *url, const json_t *options) {
    bool opening =
        !json_flag_at(options, "no-browser") && launch((const char *[]){"xdg-open", url, NULL}) > 0;
    json_auto_t *result = json_pack("{s:s}", "url", url);
    if (json_flag_at(options, "json")) {
        print_json(result);
        return;
    }
    say("%s", opening ? "Continue in your browser. If the one that has Keplr did not open, go to:"
                      : "Open this address in the browser that has Keplr:");
    say("  %s", url);
}

static void on_done(void) {
    kill(getpid(), SIGUSR1);
}

/* Returns the signal that ended the wait, or 0 if the page was left alone for `timeout`. */
static int wait_for_end(const struct server *server, const sigset_t *signals, uint64_t timeout) {
    int number = -1;
    while (number < 0 && clock_now() < server_last_activity(server) + timeout)
        number = sigtimedwait(signals, NULL, &(struct timespec){.tv_sec = 1});
    return number < 0 ? 0 : number;
}

static bool run(const json_t *options, struct fault *fault) {
    struct snip52_error error;
    if (snip52_init(&error) != SNIP52_OK)
        return fail(fault, FAULT_UNSUPPORTED, "%s", error.text);
    const char *socket_path = json_text_at(options, "socket");
    if (!socket_path)
        start_service();

    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    const struct server *server = server_start(socket_path, on_done, fault);
    if (!server)
        return false;
    announce(server_url(server), options);
    if (!output_flush(fault))
        return false;

    uint64_t timeout = json_number_at(options, "timeout");
    int number = wait_for_end(server, &signals, timeout ? timeout : DEFAULT_TIMEOUT);
    if (number == SIGUSR1)
        say_to(stderr, PLAIN, "Done. 'snip52ctl status' shows what is watched.");
    else if (number == 0)
        say_to(stderr, PLAIN, "The page was left alone, so setup has ended. Watches are kept.");
    return true;
}

int main(int count, char **words) {
    protect_secrets();
    /* Static, since the server's threads read it until the process is gone. */
    static json_t *volatile options;
    options = count == 2 ? json_loads(words[1], 0, NULL) : NULL;
    if (!json_is_object(options)) {
        complain("this program is run by 'snip52ctl setup'");
        return EXIT_USAGE;
    }
    struct fault fault;
    if (run(options, &fault))
        return EXIT_SUCCESS;
    complain("%s", fault.message);
    return EXIT_FAILURE;
}
