// What the server sends and takes.

export type Pair = [number, number];

export interface Display {
  /** One for grey, or red, green and blue. */
  bands: number[];
  limits: Pair[];
  clip: number;
  gamma: number;
}

export interface Scene {
  title: string;
  folder: string;
  width: number;
  height: number;
  bands: string[];
  overviewLevel: number;
  place: { transform: [number, number, number, number, number, number]; crs: string } | null;
  metresPerPixel: number | null;
  display: Display;
}

export interface PaintClass {
  code: number;
  id: number;
  name: string;
  colour: string;
  weight: number;
  pixels: number;
}

export interface Export {
  status: "running" | "done" | "failed" | "cancelled";
  task: string;
  share: number | null;
  error: string;
  folder: string;
  files: string[];
  command: string | null;
  findings: { explanation: string; notes: string[] } | null;
  /** Whether nothing has changed since. */
  current: boolean;
}

export interface State {
  revision: number;
  classes: PaintClass[];
  undo: string | null;
  redo: string | null;
  overview: number;
  preparing: boolean;
  trouble: string;
  export: Export | null;
}

export interface Stroke {
  tool: "brush" | "polygon";
  /** 0 erases. */
  code: number;
  points: Pair[];
  radius?: number;
}

/** A window in the pixels of a level, which has every 2 ** level-th pixel. */
export type Area = Record<"level" | "top" | "left" | "height" | "width", number>;

export interface Place {
  row: number;
  column: number;
}

export interface Suspect extends Place {
  labelled: string;
  looks_like: string;
}

export interface HeldOut {
  accuracy: number;
  regions: number;
  lone: string[];
  recall: Record<number, number>;
  suspects: Suspect[];
}

export interface Cloud {
  code: number;
  points: Pair[];
  mean: Pair;
  covariance: [Pair, Pair];
}

export interface Scatter {
  /** What the quick model sees: the bands, and anything worked out from them. */
  features: string[];
  axes: Pair;
  classes: Cloud[];
}

export interface Insight {
  problem?: string;
  heldOut?: HeldOut | null;
  scatter?: Scatter;
  /** The share of the image that fits no class. */
  misfit?: number;
}

export interface Verdict {
  code: number;
  prior: number;
  logLikelihood: number;
  posterior: number;
  mean: number[];
  spread: number[];
}

export interface Evidence {
  features: string[];
  values: (number | null)[];
  /** The likeliest first. */
  classes: [Verdict, Verdict, ...Verdict[]];
  typicality: number;
  fitsNoClass: boolean;
  reasons: { feature: number; logRatio: number }[];
}

export interface Pixel extends Place {
  values: (number | null)[] | null;
  evidence: Evidence | null;
}
