// The survey's data, the engineer's rejections, and what follows from them.

class Survey {
  constructor(data) {
    Object.assign(this, data);
    this.classByName = new Map(data.classes.map((kind) => [kind.name, kind]));
    this.storageKey = `rdd-survey-${data.key}`;
    this.rejected = new Set();
    try {
      this.rejected = new Set(JSON.parse(localStorage.getItem(this.storageKey)));
    } catch {
      // Storage is switched off: rejections last as long as the page.
    }
    this.rescore();
  }

  isRejected(defect) {
    return this.rejected.has(defect.properties.id);
  }

  kept() {
    return this.defects.filter((defect) => !this.isRejected(defect));
  }

  toggle(defect) {
    if (!this.rejected.delete(defect.properties.id)) this.rejected.add(defect.properties.id);
    this.rescore();
    try {
      localStorage.setItem(this.storageKey, JSON.stringify([...this.rejected]));
    } catch {
      addEventListener("beforeunload", (event) => event.preventDefault());
    }
  }

  // As in stretches.py, without the rejected defects.
  rescore() {
    const seen = this.stretches.map((stretch) => stretch.properties).filter((stretch) => stretch.score !== null);
    for (const stretch of seen) {
      stretch.defects = 0;
      for (const kind of this.classes) stretch[`count_${kind.name}`] = 0;
    }
    for (const { properties: defect } of this.kept()) {
      if (defect.stretch === null) continue;
      const stretch = this.stretches[defect.stretch - 1].properties;
      stretch.defects += 1;
      stretch[`count_${defect.class}`] += 1;
    }
    for (const stretch of seen) {
      const points = this.classes.reduce((sum, kind) => sum + kind.points * stretch[`count_${kind.name}`], 0);
      stretch.score = Math.round((1000 * points) / this.scoredLengths[stretch.id - 1]) / 10;
      [stretch.condition] = this.conditions.find(([, top]) => top === null || stretch.score <= top);
    }
    this.worstFirst = seen.sort((first, second) => second.score - first.score);
    seen.forEach((stretch, index) => {
      stretch.rank = stretch.score === seen[index - 1]?.score ? seen[index - 1].rank : index + 1;
    });
  }

  // The header is line 0, and ids count from 1.
  correctedCsv() {
    return this.csv.filter((line, id) => !this.rejected.has(id)).join("");
  }
}
