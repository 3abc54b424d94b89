// A worker, because browsers slow a hidden page's own timers to one a minute.
setInterval(() => postMessage(null), 1000);
