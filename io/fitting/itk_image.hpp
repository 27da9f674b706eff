#pragma once

#include <itkImage.h>
#include <itkMultiThreaderBase.h>

#include "io/fitting/jobs.hpp"

namespace chasm::io {

using ItkImage = itk::Image<float, 3>;

/// ITK's sums depend on how it splits its work.
inline void use_one_thread() {
    itk::MultiThreaderBase::SetGlobalDefaultThreader(
        itk::MultiThreaderBase::ThreaderEnum::Platform);
    itk::MultiThreaderBase::SetGlobalMaximumNumberOfThreads(1);
    itk::MultiThreaderBase::SetGlobalDefaultNumberOfThreads(1);
}

/// The reader's time limit then holds for each iteration, and not for all.
inline void report_iterations(itk::Object& worker) {
    worker.AddObserver(itk::IterationEvent(),
                       [](const itk::EventObject& /*event*/) { now_reading(""); });
}

/// It shares the values.
inline ItkImage::Pointer to_itk(FloatImage& image) {
    ItkImage::Pointer result = ItkImage::New();
    ItkImage::SizeType size;
    ItkImage::DirectionType direction;
    for (int axis = 0; axis < 3; ++axis) {
        size[axis] = image.grid.size[axis];
        std::copy_n(&image.grid.direction.at(3 * axis), 3, direction[axis]);
    }
    result->SetRegions(size);
    result->SetSpacing(image.grid.spacing.data());
    result->SetOrigin(image.grid.origin.data());
    result->SetDirection(direction);
    result->GetPixelContainer()->SetImportPointer(image.values.values().data(),
                                                  image.values.values().size());
    return result;
}

}  // namespace chasm::io
