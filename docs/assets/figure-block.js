// A figure's block. It redraws itself after one of its dependencies is run, once it is in view.

import { Block, blocks } from "./block.js";
import { createButton } from "./dom.js";
import { python } from "./python.js";

const PRELOAD_MARGIN = "400px";

export class FigureBlock extends Block {
  #isNearViewport = false;
  /** The source when a dependency last ran. Code typed since then is never run automatically. */
  #requestedSource;

  constructor(root) {
    super(root);
    this.staleText = this.noticeText.textContent;
    // The other controls may be collapsed with the code.
    this.noticeStopButton = createButton("Stop", () => python.stop());
    this.updateButton.after(this.noticeStopButton);
    this.details = root.querySelector("details");
    this.details?.addEventListener("toggle", () => this.updateNotice());

    blocks.addEventListener("run", ({ detail: block }) => {
      if (!this.dependencies.includes(block) && block !== this) return;
      if (block !== this) this.#requestedSource = this.source;
      this.#runIfRequested();
    });
    const handleIntersection = (entries) => {
      this.#isNearViewport = entries.at(-1).isIntersecting;
      this.#runIfRequested();
    };
    new IntersectionObserver(handleIntersection, { rootMargin: PRELOAD_MARGIN }).observe(root);
  }

  get needsPlotting() {
    return true;
  }

  #runIfRequested() {
    if (this.#isNearViewport && this.isStale && this.#requestedSource === this.source) this.run();
  }

  update() {
    super.update();
    if (this.details?.open === false)
      this.details.querySelector("summary").focus({ preventScroll: true });
  }

  execute() {
    return super.execute({ isFigure: true });
  }

  /** Leave the previous figure in place until the new one is ready. */
  showProgress() {
    if (blocks.slowBlock && blocks.slowBlock !== this) super.showProgress();
  }

  updateNotice() {
    if (this.isStale && this.source === this.originalSource) this.showBuiltOutput();
    super.updateNotice();
    const showsStatus = this.isRunning && this.details?.open === false;
    this.notice.hidden &&= !showsStatus;
    this.updateButton.hidden = showsStatus;
    this.noticeStopButton.hidden = !showsStatus;
    this.noticeText.textContent = showsStatus ? this.status.textContent : this.staleText;
  }
}
