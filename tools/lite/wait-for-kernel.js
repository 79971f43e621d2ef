// Jupyter shows a notebook a moment before it has a kernel, and silently drops any cell that is
// run in between. So the page takes no input until then. From there on, cells wait their turn.
let app;
Object.defineProperty(window, "jupyterapp", {
  get: () => app,
  set(started) {
    app = started;
    app.shell.currentChanged.connect(async ({ node, currentWidget: panel }) => {
      if (!panel?.sessionContext) return;
      await panel.context.ready;
      node.inert = true;
      // No kernel ever comes if the reader uploads a notebook and declines to choose one.
      const givenUp = new Promise((resolve) => setTimeout(resolve, 10_000));
      await Promise.race([panel.sessionContext.ready, givenUp]);
      node.inert = false;
      if (!document.querySelector(".jp-Dialog")) panel.activate();
    });
  },
});
