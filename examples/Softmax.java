/** Turns scores into chances that add up to 1. */
final class Softmax {
  private Softmax() {}

  static float[] of(float[] scores) {
    float greatest = Float.NEGATIVE_INFINITY;
    for (float score : scores) {
      greatest = Math.max(greatest, score);
    }
    float[] chances = new float[scores.length];
    float total = 0;
    for (int i = 0; i < scores.length; i++) {
      chances[i] = (float) Math.exp(scores[i] - greatest);
      total += chances[i];
    }
    for (int i = 0; i < scores.length; i++) {
      chances[i] /= total;
    }
    return chances;
  }
}
