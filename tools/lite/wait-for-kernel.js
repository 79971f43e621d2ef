// Jupyter shows a notebook a moment before it has a kernel, and silently drops any cell that is
// run in between. So the page takes no input until then. From there on, cells wait their turn.
let app;
Object.defineProperty(window, "jupyterapp", {
  get: () => app,
  set(started) {
    app = started;
    app.shell.currentChanged.connect(async ({ node, currentWidget: panel }) => {
      if (!panel?.sessionContext) return;
      node.inert = true;
      // The panel closes if its file cannot be opened.
      const closed = new Promise((resolve) => panel.disposed.connect(resolve));
      await Promise.race([panel.sessionContext.ready, closed]);
      node.inert = false;
      panel.activate();
    });
  },
});
