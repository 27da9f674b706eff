#pragma once

#include <array>
#include <string_view>

namespace chasm::pipeline::methods {

/// By how the text cites them.
inline constexpr auto references = std::to_array<std::array<std::string_view, 2>>({
    {"Achanta et al. 2012",
     "Achanta R, Shaji A, Smith K, Lucchi A, Fua P, Süsstrunk S. SLIC superpixels compared to "
     "state-of-the-art superpixel methods. IEEE Trans Pattern Anal Mach Intell 2012;34:2274–2282."},
    {"Arthur and Vassilvitskii 2007",
     "Arthur D, Vassilvitskii S. k-means++: the advantages of careful seeding. Proc ACM-SIAM Symp "
     "Discrete Algorithms 2007:1027–1035."},
    {"Dempster et al. 1977",
     "Dempster AP, Laird NM, Rubin DB. Maximum likelihood from incomplete data via the EM "
     "algorithm. J R Stat Soc Series B 1977;39:1–38."},
    {"van Griethuysen et al. 2017",
     "van Griethuysen JJM, Fedorov A, Parmar C, et al. Computational radiomics system to decode "
     "the radiographic phenotype. Cancer Res 2017;77:e104–e107."},
    {"Haralick et al. 1973",
     "Haralick RM, Shanmugam K, Dinstein I. Textural features for image classification. IEEE Trans "
     "Syst Man Cybern 1973;SMC-3:610–621."},
    {"Hubert and Arabie 1985",
     "Hubert L, Arabie P. Comparing partitions. J Classif 1985;2:193–218."},
    {"Kohonen 1990", "Kohonen T. The self-organizing map. Proc IEEE 1990;78:1464–1480."},
    {"Mattes et al. 2003",
     "Mattes D, Haynor DR, Vesselle H, Lewellen TK, Eubank W. PET-CT image registration in the "
     "chest using free-form deformations. IEEE Trans Med Imaging 2003;22:120–128."},
    {"Otsu 1979",
     "Otsu N. A threshold selection method from gray-level histograms. IEEE Trans Syst Man Cybern "
     "1979;9:62–66."},
    {"Rundo et al. 2021",
     "Rundo L, Tangherloni A, Cazzaniga P, et al. A CUDA-powered method for the feature extraction "
     "and unsupervised analysis of medical images. J Supercomput 2021;77:8514–8531."},
    {"Shrout and Fleiss 1979",
     "Shrout PE, Fleiss JL. Intraclass correlations: uses in assessing rater reliability. Psychol "
     "Bull 1979;86:420–428."},
    {"Tustison et al. 2010",
     "Tustison NJ, Avants BB, Cook PA, et al. N4ITK: improved N3 bias correction. IEEE Trans Med "
     "Imaging 2010;29:1310–1320."},
    {"Ward 1963",
     "Ward JH. Hierarchical grouping to optimize an objective function. J Am Stat Assoc "
     "1963;58:236–244."},
    {"Whybra et al. 2024",
     "Whybra P, Zwanenburg A, Andrearczyk V, et al. The Image Biomarker Standardization "
     "Initiative: standardized convolutional filters for reproducible radiomics and enhanced "
     "clinical insights. Radiology 2024;310:e231319."},
    {"Wu et al. 2018",
     "Wu J, Cao G, Sun X, et al. Intratumoral spatial heterogeneity at perfusion MR imaging "
     "predicts recurrence-free survival in locally advanced breast cancer treated with neoadjuvant "
     "chemotherapy. Radiology 2018;288:26–35."},
    {"Zwanenburg et al. 2020",
     "Zwanenburg A, Vallières M, Abdalah MA, et al. The Image Biomarker Standardization "
     "Initiative: standardized quantitative radiomics for high-throughput image-based phenotyping. "
     "Radiology 2020;295:328–338."},
});

}  // namespace chasm::pipeline::methods
