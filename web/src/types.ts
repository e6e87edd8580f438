// Generated from the server's messages by types.js. Do not edit.

export interface Messages {}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "AddedCrossing".
 */
export interface AddedCrossing {
  seconds: number;
  direction: "left" | "right" | "up" | "down";
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "CheckState".
 */
export interface CheckState {
  /**
   * Rises with each change.
   */
  revision: number;
  undo: string | null;
  redo: string | null;
  /**
   * How much of the picture in view has been read for zooming out.
   */
  overview: number;
  trouble: string;
  export: ExportProgress | null;
  answers: (number | null)[];
  /**
   * The map's, and one for all that is none of them.
   */
  classes: ClassArea[];
  inSquareMetres: boolean;
  /**
   * This and the areas are None while a class of the map has too few answers.
   */
  accuracy: number | null;
  interval: number[] | null;
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "ExportProgress".
 */
export interface ExportProgress {
  name: string;
  status: "running" | "done" | "failed" | "cancelled";
  task: string;
  share: number | null;
  error: string;
  findings: string[];
  /**
   * Whether nothing has changed since.
   */
  current: boolean;
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "ClassArea".
 */
export interface ClassArea {
  name: string;
  colour: string;
  mapped: number;
  /**
   * Adjusted for the map's errors.
   */
  area: number | null;
  /**
   * The two ends of the 95% interval.
   */
  interval: number[] | null;
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "ClassChange".
 */
export interface ClassChange {
  name?: string | null;
  colour?: string | null;
  weight?: number | null;
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "ClassCloud".
 */
export interface ClassCloud {
  code: number;
  points: [number, number][];
  /**
   * @minItems 2
   * @maxItems 2
   */
  mean: [number, number];
  /**
   * @minItems 2
   * @maxItems 2
   */
  covariance: [[number, number], [number, number]];
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "ClassScatter".
 */
export interface ClassScatter {
  features: string[];
  /**
   * @minItems 2
   * @maxItems 2
   */
  axes: [number, number];
  classes: ClassCloud[];
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "ClassShare".
 */
export interface ClassShare {
  code: number;
  posterior: number;
  /**
   * Of the class's painted pixels in each band; empty in the preview.
   */
  mean: number[];
  spread: number[];
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "ClassState".
 */
export interface ClassState {
  code: number;
  id: number;
  name: string;
  colour: string;
  weight: number;
  /**
   * Its painted pixels, or its named objects.
   */
  marks: number;
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "CountingPlan".
 */
export interface CountingPlan {
  lines: [number, number, number, number][];
  zone: [number, number][] | null;
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "DirectionTotal".
 */
export interface DirectionTotal {
  line: number;
  direction: string;
  count: number;
  /**
   * The true number lies here with a probability of 90%.
   *
   * @minItems 2
   * @maxItems 2
   */
  interval: [number, number];
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "Display".
 */
export interface Display {
  /**
   * One for grey, or red, green and blue.
   */
  bands: number[];
  limits: [number, number][];
  clip: number;
  gamma: number;
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "DisplayChange".
 */
export interface DisplayChange {
  picture?: number;
  /**
   * None for the first one.
   */
  display: Display | null;
}
/**
 * A crossing or a crowded moment, to be watched as a loop.
 *
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "Episode".
 */
export interface Episode {
  line: number;
  name: string;
  start: number;
  end: number;
  clock: string;
  /**
   * The errors that it is expected to hold; 0 if that is too few to be worth a look.
   */
  doubt: number;
  /**
   * The user's ruling, if there is one.
   */
  holds: boolean | null;
  /**
   * This and the rest are only for a crossing.
   */
  seconds: number | null;
  direction: string;
  pCrossing: number;
  /**
   * Its centre and size.
   */
  box: [number, number, number, number] | null;
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "ExportFolder".
 */
export interface ExportFolder {
  name: string;
  path: string;
  /**
   * The names of folders end in a slash.
   */
  files: string[];
  command: string | null;
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "ExportRequest".
 */
export interface ExportRequest {
  labelsOnly?: boolean;
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "HeldOutScore".
 */
export interface HeldOutScore {
  accuracy: number;
  /**
   * At 95%, for other places like those painted.
   */
  interval: [number, number] | null;
  groups: number;
  /**
   * What was held out: regions, or whole pictures.
   */
  unit: string;
  /**
   * The classes that are painted in one place only.
   */
  lone: number[];
  recall: {
    [k: string]: number;
  };
  suspects: OddRegion[];
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "OddRegion".
 */
export interface OddRegion {
  spot: Spot;
  labelled: number;
  looksLike: number;
}
/**
 * A pixel of one of the pictures.
 *
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "Spot".
 */
export interface Spot {
  picture?: number;
  row: number;
  column: number;
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "ImageArea".
 */
export interface ImageArea {
  picture?: number;
  level: number;
  top: number;
  left: number;
  height: number;
  width: number;
  /**
   * How many times to enlarge a layer that has outlines, to keep them thin.
   */
  scale?: number;
  band: number[];
  low: number[];
  high: number[];
  gamma?: number;
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "ImageFacts".
 */
export interface ImageFacts {
  number: number;
  width: number;
  height: number;
  bands: string[];
  overviewLevel: number;
  crs: string | null;
  transform: [number, number, number, number, number, number] | null;
  metresPerPixel: number | null;
  display: Display;
  firstDisplay: Display;
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "Insight".
 */
export interface Insight {
  problem: string;
  scatter: ClassScatter | null;
  heldOut: HeldOutScore | null;
  /**
   * The share of the map that fits no class.
   */
  misfit: number;
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "InsightRequest".
 */
export interface InsightRequest {
  picture?: number;
  /**
   * Whether the page shows the full model's map.
   */
  settled?: boolean;
  axes?: [number, number] | null;
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "LoopLayout".
 */
export interface LoopLayout {
  seconds: number[];
  columns: number;
  /**
   * The left, top, right and bottom of the frame's part that is shown.
   *
   * @minItems 4
   * @maxItems 4
   */
  box: [number, number, number, number];
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "LoopRequest".
 */
export interface LoopRequest {
  line: number;
  start: number;
  end: number;
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "ObjectClick".
 */
export interface ObjectClick {
  kind: "add" | "remove" | "name";
  row: number;
  column: number;
  /**
   * The class that it names.
   */
  code?: number;
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "ObjectsState".
 */
export interface ObjectsState {
  /**
   * Rises with each change.
   */
  revision: number;
  undo: string | null;
  redo: string | null;
  /**
   * How much of the picture in view has been read for zooming out.
   */
  overview: number;
  trouble: string;
  export: ExportProgress | null;
  classes: ClassState[];
  /**
   * By the picture's number.
   */
  clicks: {
    [k: string]: ObjectClick[];
  };
}
/**
 * What stays the same for the whole run.
 *
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "Opening".
 */
export interface Opening {
  kind: "pixels" | "objects" | "review" | "check";
  title: string;
  folder: string;
  pictures: string[];
  /**
   * The colours that new classes get, in order.
   */
  palette: string[];
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "Outlining".
 */
export interface Outlining {
  /**
   * Whether the outlines are those of a finder that knows every click, as an export's are.
   */
  done: boolean;
  task: string;
  problem: string;
  found: PictureCount | null;
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "PictureCount".
 */
export interface PictureCount {
  /**
   * Changes with the outlines.
   */
  version: number;
  count: number;
  interval: [number, number] | null;
  doubtful: number;
  /**
   * By code.
   */
  classes: {
    [k: string]: number;
  };
  notes: string[];
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "PaintState".
 */
export interface PaintState {
  /**
   * Rises with each change.
   */
  revision: number;
  undo: string | null;
  redo: string | null;
  /**
   * How much of the picture in view has been read for zooming out.
   */
  overview: number;
  trouble: string;
  export: ExportProgress | null;
  classes: ClassState[];
  /**
   * The pictures that have strokes.
   */
  painted: number[];
  preparing: boolean;
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "PixelFacts".
 */
export interface PixelFacts {
  spot: Spot;
  /**
   * None where there is no data.
   */
  values: (number | null)[] | null;
  /**
   * On the axes of the scatter plot.
   */
  features: (number | null)[];
  /**
   * The likeliest first.
   */
  classes: ClassShare[];
  fitsNoClass: boolean;
  /**
   * They sum to the log odds of the first class over the second. The preview gives none.
   */
  reasons: Reason[];
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "Reason".
 */
export interface Reason {
  name: string;
  /**
   * For the pixel's class if positive, and for its rival if negative.
   */
  logOdds: number;
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "PixelRequest".
 */
export interface PixelRequest {
  spot: Spot;
  settled?: boolean;
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "PointAnswer".
 */
export interface PointAnswer {
  point: number;
  /**
   * An index into the classes, or -1 where the image does not tell.
   */
  choice: number;
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "ProjectState".
 */
export interface ProjectState {
  /**
   * Rises with each change.
   */
  revision: number;
  undo: string | null;
  redo: string | null;
  /**
   * How much of the picture in view has been read for zooming out.
   */
  overview: number;
  trouble: string;
  export: ExportProgress | null;
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "ReviewState".
 */
export interface ReviewState {
  /**
   * Rises with each change.
   */
  revision: number;
  undo: string | null;
  redo: string | null;
  /**
   * How much of the picture in view has been read for zooming out.
   */
  overview: number;
  trouble: string;
  export: ExportProgress | null;
  plan: CountingPlan;
  surveying: boolean;
  counting: boolean;
  /**
   * Of the video, while counting.
   */
  share: number | null;
  /**
   * None until every line is counted.
   */
  totals: DirectionTotal[] | null;
  notes: string[];
}
/**
 * That a crossing is real or is not, or that a crowded moment has been checked.
 *
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "Ruling".
 */
export interface Ruling {
  line: number;
  name: string;
  holds: boolean;
  added?: AddedCrossing | null;
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "SeenPaths".
 */
export interface SeenPaths {
  paths: [number, number][][];
  suggested: [number, number, number, number] | null;
}
/**
 * How far the full model has got with an area.
 *
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "Settling".
 */
export interface Settling {
  done: boolean;
  task: string;
  share: number | null;
  problem: string;
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "StretchRequest".
 */
export interface StretchRequest {
  picture?: number;
  bands: number[];
  clip: number;
  area?: ViewArea | null;
}
/**
 * A window in the pixels of a level, which has every 2 ** level-th pixel of the picture.
 *
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "ViewArea".
 */
export interface ViewArea {
  picture?: number;
  level: number;
  top: number;
  left: number;
  height: number;
  width: number;
  /**
   * How many times to enlarge a layer that has outlines, to keep them thin.
   */
  scale?: number;
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "Stroke".
 */
export interface Stroke {
  picture?: number;
  tool: "brush" | "polygon";
  /**
   * 0 erases.
   */
  code: number;
  /**
   * (x, y) in pixels from the picture's top left corner.
   */
  points: [number, number][];
  radius?: number;
}
/**
 * This interface was referenced by `Messages`'s JSON-Schema
 * via the `definition` "SuggestionRequest".
 */
export interface SuggestionRequest {
  picture?: number;
  skipped?: [number, number][];
}
